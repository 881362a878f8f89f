//! CPU time from declaring a frame to the return of its submit, for each contender. The passes
//! are empty, so that all of it is overhead and barriers.

use anyhow::Result;
use framewright_vulkan::{Options, Settings};

use crate::Bench;
use crate::contenders::Content;
use crate::contenders::by_hand::ByHand;
use crate::contenders::framewright::{Between, Framewright, first_plans};
#[cfg(feature = "peers")]
use crate::contenders::{vk_graph::VkGraph, vulkano::Vulkano};
use crate::gpu::{Gpu, unlabelled};
use crate::measure::{Contender, Cost, in_turns, ratio};
use crate::raw::{Done, Fence, Timeline};
use crate::table::{NONE, Table, factor, figure};
use crate::workload::{Workload, one_queue};

#[derive(Clone, Copy, PartialEq)]
enum Way {
    WithFence,
    WithTimeline,
    Kept,
    KeptUnaliased,
    Declared,
    Compiled,
    VulkanoKept,
    VulkanoDeclared,
    VkGraph,
}

const PEERS: [Way; 3] = [Way::VulkanoKept, Way::VulkanoDeclared, Way::VkGraph];
const WAYS: [(Way, &str); 9] = [
    (Way::WithFence, "ash, fence"),
    (Way::WithTimeline, "ash, timeline"),
    (Way::Kept, "compiled once"),
    (Way::KeptUnaliased, "once, no aliasing"),
    (Way::Declared, "declared anew"),
    (Way::Compiled, "compiled anew"),
    (Way::VulkanoKept, "vulkano once"),
    (Way::VulkanoDeclared, "vulkano anew"),
    (Way::VkGraph, "vk-graph"),
];

/// `None` for a peer that is not built in, or has no driver to run on.
fn contender<'g>(
    gpu: &'g Gpu,
    workload: &Workload,
    way: Way,
) -> Result<Option<Box<dyn Contender + 'g>>> {
    let usual = unlabelled(one_queue());
    let ours = |settings, between| {
        Framewright::new(gpu, settings, between, std::slice::from_ref(workload))
    };
    Ok(Some(match way {
        Way::WithFence => {
            Box::new(ByHand::new(gpu, workload, Done::Fence(Fence::new(gpu)?), Content::Nothing)?)
        }
        Way::WithTimeline => Box::new(ByHand::new(
            gpu,
            workload,
            Done::Timeline(Timeline::new(gpu)?),
            Content::Nothing,
        )?),
        Way::KeptUnaliased => {
            Box::new(ours(unlabelled(Options { alias: false, ..one_queue() }), Between::Keep)?)
        }
        Way::Kept => Box::new(ours(usual, Between::Keep)?),
        Way::Declared => Box::new(ours(usual, Between::Declare)?),
        Way::Compiled => Box::new(ours(Settings { cached_plans: 0, ..usual }, Between::Declare)?),
        #[cfg(feature = "peers")]
        Way::VulkanoKept | Way::VulkanoDeclared if gpu.context.is_some() => {
            Box::new(Vulkano::new(gpu, workload, way == Way::VulkanoDeclared, Content::Nothing)?)
        }
        #[cfg(feature = "peers")]
        Way::VkGraph if gpu.context.is_some() => {
            Box::new(VkGraph::new(gpu, workload, Content::Nothing)?)
        }
        _ => return Ok(None),
    }))
}

pub fn run(bench: &Bench) -> Result<()> {
    let heads = || ["Frame", "Passes"].into_iter().chain(WAYS.map(|way| way.1));
    let mut times = Table::new("CPU µs a frame", heads());
    let mut counts = Table::new("Rust allocations / Vulkan objects made, a frame", heads());
    let mut compared = Table::new(
        "Medians of the ratios in each round of turns",
        [
            "Frame",
            "Fastest peer anew / declared anew",
            "Compiled once / by hand",
            "The same, no aliasing",
            "Overhead, compiled once / vulkano once",
            "Overhead, compiled anew / vulkano anew",
        ],
    );
    let mut barriers = Table::new(
        "Barrier calls / barriers, a frame",
        ["Frame", "With aliasing", "Without, as by hand"],
    );
    for workload in bench.chosen(Workload::standard(bench.seed)?) {
        let (mut ways, mut contenders) = (Vec::new(), Vec::new());
        for (way, name) in WAYS.into_iter().filter(|way| way.1.contains(&bench.args.case)) {
            match contender(&bench.gpu, &workload, way) {
                Ok(Some(contender)) => {
                    ways.push(way);
                    contenders.push(contender);
                }
                Ok(None) => {}
                // A frame from a file may need an extension that a peer's device lacks.
                Err(error) if PEERS.contains(&way) => {
                    println!("{name} can't run {}: {error}", workload.name);
                }
                Err(error) => return Err(error),
            }
        }
        let costs = in_turns(&mut contenders, bench.args.samples)?;
        let cost = |way| ways.iter().position(|&other| other == way).map(|index| &costs[index]);
        let row = |cell: fn(&Cost) -> String| {
            let cells = WAYS.map(|(way, _)| cost(way).map_or(NONE.into(), cell));
            [workload.passes.len().to_string()].into_iter().chain(cells)
        };
        times.row(&workload.name, row(|cost| figure(cost.micros)));
        counts.row(
            &workload.name,
            row(|cost| {
                format!(
                    "{} / {}",
                    figure(cost.allocations),
                    cost.objects.map_or(NONE.into(), figure)
                )
            }),
        );
        barriers.row(
            &workload.name,
            [
                count_barriers(&bench.gpu, &workload, true)?,
                count_barriers(&bench.gpu, &workload, false)?,
            ],
        );
        compared.row(&workload.name, ratios(|way| cost(way).map(|cost| &cost.turns[..])));
    }
    [times, compared, counts, barriers].into_iter().for_each(Table::print);
    Ok(())
}

fn count_barriers(gpu: &Gpu, workload: &Workload, alias: bool) -> Result<String> {
    let [.., (_, plan)] = first_plans(gpu, workload, Options { alias, ..one_queue() })?;
    Ok(format!("{} / {}", plan.stats.barrier_calls, plan.stats.barriers))
}

fn ratios<'t>(turns: impl Fn(Way) -> Option<&'t [f64]>) -> [String; 5] {
    let fastest = |ways: [Way; 2]| {
        ways.into_iter().filter_map(&turns).reduce(|a, b| if ratio(a, b) <= 1.0 { a } else { b })
    };
    let (by_hand, fastest_anew) = (
        fastest([Way::WithFence, Way::WithTimeline]),
        fastest([Way::VulkanoDeclared, Way::VkGraph]),
    );
    let overhead = |way| {
        Some(turns(way)?.iter().zip(by_hand?).map(|(time, base)| time - base).collect::<Vec<_>>())
    };
    let cell = |above: Option<&[f64]>, below: Option<&[f64]>| match above
        .zip(below)
        .map(|(above, below)| ratio(above, below))
    {
        Some(ratio) if ratio.is_finite() => factor(ratio),
        Some(_) => "the peer has none".into(),
        None => NONE.into(),
    };
    let overheads = |ours, peer| cell(overhead(ours).as_deref(), overhead(peer).as_deref());
    [
        cell(fastest_anew, turns(Way::Declared)),
        cell(turns(Way::Kept), by_hand),
        cell(turns(Way::KeptUnaliased), by_hand),
        overheads(Way::Kept, Way::VulkanoKept),
        overheads(Way::Compiled, Way::VulkanoDeclared),
    ]
}
