//! The switches for bisecting a glitch.

use crate::rig::*;

/// `a` and `c` can share bytes, and nothing needs `dead`.
fn chain() -> Graph {
    let mut graph = Graph::new();
    let [a, b, c, unread] = images(&mut graph, ["a", "b", "c", "unread"]);
    graph.pass("first", Raster).color(a.discard());
    dispatch(&mut graph, "second", &[a], &[b]);
    dispatch(&mut graph, "dead", &[b], &[unread]);
    kept(&mut graph, "third", Compute).uses(b, Access::SAMPLED).uses(c, Access::STORAGE_WRITE);
    graph
}

#[test]
fn no_aliasing() {
    let mut graph = chain();
    assert!(compiled(&graph).share_bytes("a", "c"));
    let stats = compiled_with(&graph, |options, _| options.alias = false).plan.stats;
    assert_eq!((stats.heap_bytes, stats.unaliased_bytes), (3 * 16384, 3 * 16384));
    graph.resource_mut(ResourceId(0)).traits.never_alias = true;
    assert!(!compiled(&graph).share_bytes("a", "c"));
}

#[test]
fn no_culling() {
    let graph = chain();
    assert_eq!(compiled(&graph).pass("dead").kept, None);
    assert_eq!(
        compiled_with(&graph, |options, _| options.cull = false).pass("dead").kept,
        Some(Kept::CullingOff)
    );
}

#[test]
fn full_barriers() {
    expect![[r#"
        barrier
          FullBarrier all (global): ALL_COMMANDS/MEMORY_WRITE -> ALL_COMMANDS/MEMORY_READ|MEMORY_WRITE
          HeapEntry a: NONE -> COLOR_OUTPUT/COLOR_READ|COLOR_WRITE, UNDEFINED -> COLOR
          HeapEntry b: NONE -> COMPUTE/STORAGE_WRITE, UNDEFINED -> GENERAL
        run first, a DontCare/Store
        barrier
          FullBarrier all (global): ALL_COMMANDS/MEMORY_WRITE -> ALL_COMMANDS/MEMORY_READ|MEMORY_WRITE
          ReadAfterWrite a: COLOR_OUTPUT/COLOR_WRITE -> COMPUTE/SAMPLED_READ, COLOR -> READ_ONLY
        run second
        barrier
          FullBarrier all (global): ALL_COMMANDS/MEMORY_WRITE -> ALL_COMMANDS/MEMORY_READ|MEMORY_WRITE
          ReadAfterWrite b: COMPUTE/STORAGE_WRITE -> COMPUTE/SAMPLED_READ, GENERAL -> READ_ONLY
          HandOff c: COMPUTE -> COMPUTE/STORAGE_WRITE, UNDEFINED -> GENERAL
        run third
    "#]]
    .assert_eq(&compiled_with(&chain(), |options, _| options.full_barriers = true).script());
}

#[test]
fn poison_reaches_the_first_pass_that_uses_each_transient() {
    expect![[r#"
        barrier
          HeapEntry a: NONE -> CLEAR/TRANSFER_WRITE, UNDEFINED -> TRANSFER_DST
          HeapEntry b: NONE -> CLEAR/TRANSFER_WRITE, UNDEFINED -> TRANSFER_DST
        poison a
        barrier
          ReadAfterWrite a: CLEAR/TRANSFER_WRITE -> COLOR_OUTPUT/COLOR_READ|COLOR_WRITE, TRANSFER_DST -> COLOR
        run first, a Load/Store
        poison b
        barrier
          ReadAfterWrite a: COLOR_OUTPUT/COLOR_WRITE -> COMPUTE/SAMPLED_READ, COLOR -> READ_ONLY
          ReadAfterWrite b: CLEAR/TRANSFER_WRITE -> COMPUTE/STORAGE_WRITE, TRANSFER_DST -> GENERAL
        run second
        barrier
          HandOff c: COMPUTE -> CLEAR/TRANSFER_WRITE, UNDEFINED -> TRANSFER_DST
        poison c
        barrier
          ReadAfterWrite b: COMPUTE/STORAGE_WRITE -> COMPUTE/SAMPLED_READ, GENERAL -> READ_ONLY
          ReadAfterWrite c: CLEAR/TRANSFER_WRITE -> COMPUTE/STORAGE_WRITE, TRANSFER_DST -> GENERAL
        run third
    "#]]
    .assert_eq(&compiled_with(&chain(), |options, _| options.poison = true).script());
}
