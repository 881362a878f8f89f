//! [`Schedule::Memory`] beside a long search of another kind: simulated annealing over the legal
//! orders of a frame's passes. To see the figures, on more frames and with a longer search:
//!
//! `FRAMES=100 MOVES=3000 cargo test -p framewright-core --features serde --test targets long_search
//! -- --nocapture`

use framewright_core::file::FrameFile;
use framewright_core::*;

/// An order of the live passes, with the bytes that are live at each.
struct Annealer {
    /// By pass.
    predecessors: Vec<Vec<PassId>>,
    successors: Vec<Vec<PassId>>,
    transients: Vec<Vec<ResourceId>>,
    places: Vec<usize>,
    /// By resource.
    sizes: Vec<i64>,
    users: Vec<Vec<PassId>>,
    /// By place.
    order: Vec<PassId>,
    live: Vec<i64>,
    declared_peak: f64,
}

impl Annealer {
    fn new(graph: &Graph, plan: &Plan) -> Self {
        let (passes, resources) = (graph.passes().len(), graph.resources().len());
        let order: Vec<_> = plan.order().collect();
        let mut this = Self {
            predecessors: vec![Vec::new(); passes],
            successors: vec![Vec::new(); passes],
            transients: vec![Vec::new(); passes],
            places: vec![0; passes],
            sizes: vec![0; resources],
            users: vec![Vec::new(); resources],
            live: vec![0; order.len()],
            order,
            declared_peak: plan.stats.peak_live_bytes as f64,
        };
        for edge in plan.edges(graph) {
            this.predecessors[edge.to].push(edge.from);
            this.successors[edge.from].push(edge.to);
        }
        for (place, pass) in plan.order().enumerate() {
            this.places[pass] = place;
            for id in graph.use_ids(pass).map(|id| graph.uses()[id].resource) {
                if plan.resources[id].placement.is_some() && !this.transients[pass].contains(&id) {
                    this.transients[pass].push(id);
                    this.users[id].push(pass);
                }
            }
        }
        for (id, resource) in graph.resource_ids().zip(&plan.resources) {
            let (Some(placement), Some(steps)) = (resource.placement, &resource.steps) else {
                continue;
            };
            this.sizes[id] = placement.size as i64;
            for place in steps.clone() {
                this.live[place as usize] += this.sizes[id];
            }
        }
        this
    }

    /// It rises steeply towards the peak, and unlike the peak it tells most orders apart.
    fn cost(&self, place: usize) -> f64 {
        (self.live[place] as f64 / self.declared_peak).powi(16)
    }

    /// Swaps the passes at `place` and after it, and gives the change in cost.
    fn swap(&mut self, place: usize) -> f64 {
        let before = self.cost(place) + self.cost(place + 1);
        let (early, late) = (self.order[place], self.order[place + 1]);
        for (pass, other, sign) in [(early, late, 1), (late, early, -1)] {
            for &id in &self.transients[pass] {
                if self.transients[other].contains(&id) {
                    continue;
                }
                let users = &self.users[id];
                if users.iter().all(|&user| self.places[user] >= self.places[pass]) {
                    self.live[place] -= sign * self.sizes[id];
                }
                if users.iter().all(|&user| self.places[user] <= self.places[pass]) {
                    self.live[place + 1] += sign * self.sizes[id];
                }
            }
        }
        self.order.swap(place, place + 1);
        self.places[early] = place + 1;
        self.places[late] = place;
        self.cost(place) + self.cost(place + 1) - before
    }

    fn move_pass(&mut self, from: usize, to: usize) -> f64 {
        if from < to {
            (from..to).map(|place| self.swap(place)).sum()
        } else {
            (to..from).rev().map(|place| self.swap(place)).sum()
        }
    }

    /// The lowest peak that it comes across in so many moves for each pass.
    fn least_peak(mut self, moves_a_pass: usize) -> i64 {
        let mut random = fastrand::Rng::with_seed(1);
        let (passes, moves) = (self.order.len(), self.order.len() * moves_a_pass);
        let mut cost: f64 = (0..passes).map(|place| self.cost(place)).sum();
        let mut least = self.declared_peak as i64;
        for number in 0..moves {
            let temperature = 30.0 / passes as f64 * 0.01f64.powf(number as f64 / moves as f64);
            let from = random.usize(..passes);
            let pass = self.order[from];
            let first = self.predecessors[pass].iter().map(|&other| self.places[other] + 1).max();
            let end = self.successors[pass].iter().map(|&other| self.places[other]).min();
            let to = random.usize(first.unwrap_or(0)..end.unwrap_or(passes));
            let change = self.move_pass(from, to);
            if change > -cost * temperature * random.f64().ln() {
                self.move_pass(to, from);
                continue;
            }
            cost += change;
            if change < 0.0 {
                least = least.min(*self.live.iter().max().unwrap());
            }
        }
        least
    }
}

fn setting(name: &str, usual: usize) -> usize {
    std::env::var(name).map_or(usual, |text| text.parse().unwrap())
}

#[test]
fn the_heap_is_within_five_percent_of_the_peak_that_a_long_search_finds() {
    let frames = setting("FRAMES", 6);
    let (mut over_search, mut over_declared, mut worst) = (0.0, 0.0, 0.0f64);
    for seed in 0..frames as u64 {
        let graph = FrameFile::random(seed, setting("PASSES", 150), 1024).graph().unwrap();
        let plan = |schedule| {
            let (queues, merge_passes) = (Queues::Single, false);
            let options = Options { schedule, queues, merge_passes, ..Options::default() };
            compile(&graph, &options, &mut NominalDevice::default()).unwrap()
        };
        let declared = plan(Schedule::Declared);
        let least_peak = Annealer::new(&graph, &declared).least_peak(setting("MOVES", 200));
        let heap = plan(Schedule::Memory).stats.heap_bytes as f64;
        over_search += heap / least_peak as f64 / frames as f64;
        over_declared += heap / declared.stats.heap_bytes as f64 / frames as f64;
        worst = worst.max(heap / least_peak as f64);
    }
    println!("heap / the search's peak: mean {over_search:.3}, most {worst:.3}");
    println!("heap / the declared order's heap: mean {over_declared:.3}");
    assert!(worst <= 1.05 && over_declared <= 0.9);
}
