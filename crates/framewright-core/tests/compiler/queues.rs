//! Work on several queues.

use crate::rig::*;

/// Graphics makes `input`, compute turns it into `output`, and graphics reads that after other
/// work.
fn round_trip() -> Graph {
    let mut graph = Graph::new();
    let [input, output] = images(&mut graph, ["input", "output"]);
    dispatch(&mut graph, "make", &[], &[input]);
    dispatch_on(Queue::Compute, &mut graph, "async", &[input], &[output]);
    dispatch(&mut graph, "beside", &[], &[]);
    dispatch(&mut graph, "use", &[output], &[]);
    graph
}

#[test]
fn contents_change_family_by_release_wait_and_acquire() {
    expect![[r#"
        == batch 0 on graphics
        barrier
          HeapEntry input: NONE -> COMPUTE/STORAGE_WRITE, UNDEFINED -> GENERAL
        run make
        barrier
          Ownership input: COMPUTE/STORAGE_WRITE -> NONE, GENERAL -> READ_ONLY, family 0 -> 1
        == batch 1 on compute, after 0
        barrier
          Ownership input: COMPUTE -> COMPUTE/SAMPLED_READ, GENERAL -> READ_ONLY, family 0 -> 1
          HeapEntry output: NONE -> COMPUTE/STORAGE_WRITE, UNDEFINED -> GENERAL
        run async
        barrier
          Ownership output: COMPUTE/STORAGE_WRITE -> NONE, GENERAL -> READ_ONLY, family 1 -> 0
        == batch 2 on graphics
        run beside
        == batch 3 on graphics, after 1
        barrier
          Ownership output: COMPUTE -> COMPUTE/SAMPLED_READ, GENERAL -> READ_ONLY, family 1 -> 0
        run use
    "#]]
    .assert_eq(&compiled(&round_trip()).script());
}

#[test]
fn queues_of_one_family_transfer_nothing() {
    let graph = round_trip();
    expect![[r#"
        == batch 0 on graphics
        barrier
          HeapEntry input: NONE -> COMPUTE/STORAGE_WRITE, UNDEFINED -> GENERAL
        run make
        barrier
          LayoutChange input: COMPUTE/STORAGE_WRITE -> NONE, GENERAL -> READ_ONLY
        == batch 1 on compute, after 0
        barrier
          HeapEntry output: NONE -> COMPUTE/STORAGE_WRITE, UNDEFINED -> GENERAL
        run async
        barrier
          LayoutChange output: COMPUTE/STORAGE_WRITE -> NONE, GENERAL -> READ_ONLY
        == batch 2 on graphics
        run beside
        == batch 3 on graphics, after 1
        run use
    "#]]
    .assert_eq(
        &compiled_with(&graph, |_, device| device.families = PerQueue([Some(0); 3])).script(),
    );
}

#[test]
fn a_device_with_one_queue_gets_the_plan_of_the_single_queue_switch() {
    let graph = round_trip();
    let lacking =
        compiled_with(&graph, |_, device| device.families = PerQueue([Some(0), None, None]));
    let single = compiled_with(&graph, |options, _| options.queues = Queues::Single);
    assert_eq!((lacking.script(), lacking.plan.batches.len()), (single.script(), 1));
    assert_eq!(lacking.pass("async").queue_reason, QueueReason::NoSuchQueue);
    assert_eq!(single.pass("async").queue_reason, QueueReason::SingleQueue);
}

#[test]
fn dead_contents_need_a_wait_but_no_transfer() {
    let mut graph = Graph::new();
    let [t] = images(&mut graph, ["t"]);
    kept(&mut graph, "first", Compute).uses(t, Access::STORAGE_WRITE);
    dispatch_on(Queue::Compute, &mut graph, "overwrite", &[], &[t]);
    dispatch_on(Queue::Compute, &mut graph, "read", &[t], &[]);
    expect![[r#"
        == batch 0 on graphics
        barrier
          HeapEntry t: NONE -> COMPUTE/STORAGE_WRITE, UNDEFINED -> GENERAL
        run first
        == batch 1 on compute, after 0
        barrier
          LayoutChange t: COMPUTE -> COMPUTE/STORAGE_WRITE, UNDEFINED -> GENERAL
        run overwrite
        barrier
          ReadAfterWrite t: COMPUTE/STORAGE_WRITE -> COMPUTE/SAMPLED_READ, GENERAL -> READ_ONLY
        run read
    "#]]
    .assert_eq(&compiled(&graph).script());
}

#[test]
fn two_families_read_at_once_with_concurrent_sharing() {
    let mut graph = Graph::new();
    let [t] = images(&mut graph, ["t"]);
    dispatch(&mut graph, "write", &[], &[t]);
    dispatch(&mut graph, "read here", &[t], &[]);
    dispatch_on(Queue::Compute, &mut graph, "read there", &[t], &[]);
    let frame = compiled(&graph);
    assert!(frame.resource("t").object.traits.concurrent);
    expect![[r#"
        == batch 0 on graphics
        barrier
          HeapEntry t: NONE -> COMPUTE/STORAGE_WRITE, UNDEFINED -> GENERAL
        run write
        barrier
          ReadAfterWrite t: COMPUTE/STORAGE_WRITE -> COMPUTE/SAMPLED_READ, GENERAL -> READ_ONLY
        == batch 1 on graphics
        run read here
        == batch 2 on compute, after 0
        run read there
    "#]]
    .assert_eq(&frame.script());
}

#[test]
fn an_exclusive_import_is_read_in_turn_and_comes_home() {
    let mut graph = Graph::new();
    let t = import(&mut graph, "t", State::sampled(Stages::COMPUTE_SHADER));
    dispatch(&mut graph, "read here", &[t], &[]);
    dispatch_on(Queue::Compute, &mut graph, "read there", &[t], &[]);
    expect![[r#"
        == batch 0 on graphics
        run read here
        barrier
          Ownership t: COMPUTE -> NONE, family 0 -> 1
        == batch 1 on compute, after 0
        barrier
          Ownership t: COMPUTE -> COMPUTE/SAMPLED_READ, family 0 -> 1
        run read there
        barrier
          Ownership t: COMPUTE -> NONE, family 1 -> 0
        == batch 2 on graphics, after 1
        barrier
          Ownership t: ALL_COMMANDS -> ALL_COMMANDS/MEMORY_READ|MEMORY_WRITE, family 1 -> 0
    "#]]
    .assert_eq(&compiled(&graph).script());
}

#[test]
fn a_wait_that_another_implies_is_dropped() {
    let mut graph = Graph::new();
    let [a, b] = ["a", "b"].map(|name| graph.buffer(name, Resource::buffer(256)));
    graph.resource_mut(a.id()).traits.concurrent = true;
    graph.pass("upload", Transfer).uses(a, Access::TRANSFER_WRITE).settings().queue =
        Queue::Transfer;
    let mut middle = graph.pass("async", Compute);
    middle.uses(a, Access::STORAGE_READ).uses(b, Access::STORAGE_WRITE).settings().queue =
        Queue::Compute;
    kept(&mut graph, "use", Compute).uses(a, Access::STORAGE_READ).uses(b, Access::STORAGE_READ);
    expect![[r#"
        == batch 0 on transfer
        barrier
          HeapEntry a (global): NONE -> ALL_TRANSFER/TRANSFER_WRITE
        run upload
        == batch 1 on compute, after 0
        barrier
          HeapEntry b (global): NONE -> COMPUTE/STORAGE_WRITE
        run async
        barrier
          Ownership b: COMPUTE/STORAGE_WRITE -> NONE, family 1 -> 0
        == batch 2 on graphics, after 1
        barrier
          Ownership b: COMPUTE -> COMPUTE/STORAGE_READ, family 1 -> 0
        run use
    "#]]
    .assert_eq(&compiled(&graph).script());
}

#[test]
fn bytes_are_shared_across_queues_only_by_happens_before() {
    for ordered in [false, true] {
        let mut graph = Graph::new();
        let [x, y] = images(&mut graph, ["x", "y"]);
        dispatch_on(Queue::Compute, &mut graph, "write x", &[], &[x]);
        let read_x = dispatch_on(Queue::Compute, &mut graph, "read x", &[x], &[]);
        let write_y = dispatch(&mut graph, "write y", &[], &[y]);
        dispatch(&mut graph, "read y", &[y], &[]);
        if ordered {
            graph.order(read_x, write_y);
        }
        let frame = compiled(&graph);
        assert_eq!(frame.share_bytes("x", "y"), ordered);
        assert_eq!(frame.plan.batches.iter().any(|batch| batch.awaited), ordered);
    }
}

#[test]
fn the_compiler_moves_only_work_that_can_overlap() {
    let mut graph = Graph::new();
    let [depth, ao, shadow, lit] = images(&mut graph, ["depth", "ao", "shadow", "lit"]);
    graph.pass("prepass", Raster).color(depth.clear(0.0));
    dispatch(&mut graph, "ssao", &[depth], &[ao]);
    graph.pass("shadow", Raster).color(shadow.clear(0.0));
    dispatch(&mut graph, "light", &[ao, shadow], &[lit]);
    graph.export(lit, SAMPLED_LATER);
    let frame = compiled_with(&graph, |options, _| options.queues = Queues::Automatic);
    let fate = |name| (frame.pass(name).queue, frame.pass(name).queue_reason);
    assert_eq!(fate("ssao"), (Queue::Compute, QueueReason::Overlaps));
    assert_eq!(fate("light"), (Queue::Graphics, QueueReason::NothingToOverlap));
}

#[test]
fn a_mark_that_the_queue_cannot_serve_is_ignored() {
    let mut graph = Graph::new();
    let [t] = images(&mut graph, ["t"]);
    let blit = Access::TRANSFER_WRITE.at(Stages::BLIT);
    kept(&mut graph, "blit", Transfer).uses(t, blit).settings().queue = Queue::Transfer;
    let pass = *compiled(&graph).pass("blit");
    assert_eq!((pass.queue, pass.queue_reason), (Queue::Graphics, QueueReason::Unable));
}

/// Rounds of a dispatch beside a shadow map, with a pass that needs both after each.
fn rounds_beside_shadows(rounds: u32) -> Graph {
    let mut graph = Graph::new();
    let [mut previous] = images(&mut graph, ["start"]);
    graph.pass("start", Raster).color(previous.discard());
    for round in 0..rounds {
        let [ao, shadow, lit] = images(&mut graph, ["ao", "shadow", "lit"]);
        dispatch(&mut graph, &format!("ssao {round}"), &[previous], &[ao]);
        graph.pass("shadow", Raster).uses(previous, Access::SAMPLED).color(shadow.discard());
        let mut light = kept(&mut graph, "light", Raster);
        light.uses(ao, Access::SAMPLED).uses(shadow, Access::SAMPLED).color(lit.discard());
        previous = lit;
    }
    graph
}

/// Compiles with automatic queues, and the microseconds that `time_of` gives for each name.
fn timed(graph: &Graph, time_of: impl Fn(&str) -> u64) -> Plan {
    let names = graph.pass_ids().map(|pass| graph.pass_name(pass));
    let pass_times = names.map(|name| (name, time_of(name) * 1000)).collect();
    let options = Options { queues: Queues::Automatic, ..Options::default() };
    compile(graph, &options, &mut NominalDevice { pass_times, ..Default::default() }).unwrap()
}

fn moved<'g>(graph: &'g Graph, plan: &Plan) -> Vec<&'g str> {
    let is_moved = |pass: &PassId| plan.passes[pass.index()].queue != Queue::Graphics;
    plan.live().filter(is_moved).map(|pass| graph.pass_name(pass)).collect()
}

#[test]
fn measured_times_decide_what_moves() {
    let graph = rounds_beside_shadows(4);
    assert_eq!(moved(&graph, &timed(&graph, |_| 5)), [""; 0]);

    let plan = timed(&graph, |name| match name {
        "ssao 1" | "ssao 3" | "shadow" => 800,
        _ => 5,
    });
    assert_eq!(moved(&graph, &plan), ["ssao 1", "ssao 3"]);
    let forecast = plan.forecast.as_ref().unwrap();
    assert!(forecast.is_measured && forecast.frame_ns < forecast.one_queue_ns);
    let text = dump::Dump::new(&graph, &plan).to_string();
    assert!(text.contains("predicted for one queue") && text.contains("expected to take 800.0"));

    // Little can be hidden behind a short shadow pass, however long the dispatch is.
    let plan = timed(&graph, |name| if name.starts_with("ssao") { 5000 } else { 20 });
    assert_eq!(moved(&graph, &plan), [""; 0]);
}

#[test]
fn submissions_stay_few() {
    let graph = rounds_beside_shadows(8);
    let guessed = compiled_with(&graph, |options, _| options.queues = Queues::Automatic);
    assert_eq!(moved(&graph, &guessed.plan), ["ssao 0"]);
    assert_eq!(guessed.pass("ssao 1").queue_reason, QueueReason::TooManySubmissions);
    assert_eq!(moved(&graph, &timed(&graph, |_| 1000)).len(), 6);
}

#[test]
fn one_of_two_chains_moves_unless_one_queue_already_overlaps_them() {
    let chains = |is_interleaved: bool| {
        let mut graph = Graph::new();
        let [root, end] = images(&mut graph, ["root", "end"]);
        dispatch(&mut graph, "fork", &[], &[root]);
        let mut last = [root; 2];
        for link in 0..64 {
            let chain = if is_interleaved { link % 2 } else { link / 32 };
            let [next] = images(&mut graph, ["link"]);
            dispatch(&mut graph, ["a", "b"][chain], &[last[chain]], &[next]);
            last[chain] = next;
        }
        dispatch(&mut graph, "join", &last, &[end]);
        graph.export(end, SAMPLED_LATER);
        graph
    };
    let graph = chains(false);
    let plan = timed(&graph, |_| 10);
    assert_eq!(moved(&graph, &plan), ["b"; 32]);
    assert_eq!(plan.batches.len(), 4);

    // Aliasing puts a barrier before each pass. Without it, the two chains share theirs.
    let graph = chains(true);
    assert_eq!(moved(&graph, &timed(&graph, |_| 10)), ["b"; 32]);
    let unaliased = compiled_with(&graph, |options, _| {
        *options = Options { queues: Queues::Automatic, alias: false, ..*options }
    });
    assert_eq!(moved(&graph, &unaliased.plan), [""; 0]);
}

#[test]
fn waits_between_compute_and_transfer_count_as_submissions_too() {
    let mut graph = Graph::new();
    let [shadow] = images(&mut graph, ["shadow"]);
    kept(&mut graph, "shadow", Raster).color(shadow.discard());
    let b = graph.buffer("b", Resource::buffer(256));
    for _ in 0..40 {
        kept(&mut graph, "fill", Transfer).uses(b, Access::TRANSFER_WRITE);
        kept(&mut graph, "read", Compute).uses(b, Access::STORAGE_READ);
    }
    let batches =
        compiled_with(&graph, |options, _| options.queues = Queues::Automatic).plan.batches.len();
    assert!(batches <= 19, "{batches}");
}
