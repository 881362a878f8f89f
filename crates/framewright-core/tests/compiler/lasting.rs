//! Initial contents, cullable sets, and names in groups.

use framewright_core::dump::Dump;
use framewright_core::file::FrameFile;

use crate::rig::*;

fn initialize(graph: &mut Graph, name: &str, reads: &[Image], writes: &[Image]) {
    let pass = dispatch(graph, name, reads, writes);
    graph.set_if_undefined(pass.id, true);
}

fn cullable(graph: &mut Graph, set: &[Image]) {
    graph.cullable(set.iter().map(|&image| image.into()));
}

/// Compiles a frame, and checks that its capture gives the same plan.
fn round_trip(graph: &Graph) -> Compiled<'_> {
    let compiled = compiled(graph);
    let text = FrameFile::capture("frame", graph, &compiled.plan).to_json();
    let file = FrameFile::parse(&text).unwrap();
    let again = compile(&file.graph().unwrap(), &file.options, &mut file.device()).unwrap();
    assert!(again == compiled.plan);
    compiled
}

fn explained(compiled: &Compiled<'_>, name: &str) -> String {
    Dump::new(compiled.graph, &compiled.plan).explain(name).unwrap()
}

#[test]
fn initial_contents_are_given_once_and_only_where_there_are_none() {
    for (state, expected) in
        [(State::UNDEFINED, &["noise", "bake", "shade"][..]), (SAMPLED_LATER, &["shade"])]
    {
        let mut graph = Graph::new();
        let table = import(&mut graph, "table", state);
        let [noise] = images(&mut graph, ["noise"]);
        dispatch(&mut graph, "noise", &[], &[noise]);
        initialize(&mut graph, "bake", &[noise], &[table]);
        initialize(&mut graph, "bake again", &[], &[table]);
        dispatch(&mut graph, "shade", &[table], &[]);
        let compiled = round_trip(&graph);
        assert_eq!(compiled.order(), expected);
        assert!(explained(&compiled, "bake again").contains("has contents already"));
        let unculled = compiled_with(&graph, |options, _| options.cull = false);
        assert_eq!(unculled.order().contains(&"bake"), state == State::UNDEFINED);
    }
}

#[test]
fn a_transient_is_initialized_in_every_frame() {
    let mut graph = Graph::new();
    let [scratch] = images(&mut graph, ["scratch"]);
    initialize(&mut graph, "seed", &[], &[scratch]);
    dispatch(&mut graph, "read", &[scratch], &[]);
    assert_eq!(compiled(&graph).order(), ["seed", "read"]);
}

#[test]
fn a_cullable_set_is_written_whenever_any_of_it_is_used() {
    for reader in [None, Some("previous"), Some("exit")] {
        let mut graph = Graph::new();
        let [previous, current, old_moments, moments] =
            ["previous", "current", "old moments", "moments"]
                .map(|name| import(&mut graph, name, SAMPLED_LATER));
        cullable(&mut graph, &[previous, current]);
        cullable(&mut graph, &[old_moments, moments]);
        match reader {
            Some("previous") => _ = dispatch(&mut graph, "reflect", &[previous], &[]),
            Some(_) => graph.exits(current, SAMPLED_LATER),
            None => {}
        }
        // Each of these is needed only by the next frame.
        dispatch(&mut graph, "accumulate", &[old_moments], &[current]);
        dispatch(&mut graph, "measure", &[], &[moments]);
        let compiled = round_trip(&graph);
        assert_eq!(compiled.order().ends_with(&["accumulate", "measure"]), reader.is_some());
        if reader.is_none() {
            assert!(compiled.order().is_empty());
            let why = explained(&compiled, "measure");
            assert!(why.contains(r#""moments" is cullable, and no live pass uses it"#), "{why}");
        }
    }
}

#[test]
fn a_name_may_leave_out_its_outer_groups() {
    let mut graph = Graph::new();
    graph.enter_group("left");
    graph.enter_group("post");
    let passes = ["blur", "ssao"].map(|name| dispatch(&mut graph, name, &[], &[]).id);
    graph.leave_group(0);
    let outer = dispatch(&mut graph, "blur", &[], &[]).id;
    assert_eq!(graph.pass_name(passes[1]), "left/post/ssao");
    let found = ["ssao", "post/blur", "blur", "/ssao", "ao"].map(|name| graph.find_pass(name));
    assert_eq!(found, [Some(passes[1]), Some(passes[0]), Some(outer), None, None]);
    assert!(explained(&round_trip(&graph), "ssao").starts_with(r#"pass "left/post/ssao""#));
}
