//! Misdeclared frames, and the messages that they get.

use crate::rig::*;

/// The message for a frame that starts with one transient image, "t".
fn message(declare: impl FnOnce(&mut Graph, Image)) -> String {
    let mut graph = Graph::new();
    let [t] = images(&mut graph, ["t"]);
    declare(&mut graph, t);
    compile(&graph, &Options::default(), &mut NominalDevice::default()).unwrap_err().to_string()
}

#[test]
fn undefined_contents() {
    expect![
        "pass \"read\", resource \"t\", mip 2, layer 0: its contents are undefined here; write \
         it in an earlier pass, clear or discard it if it is an attachment, or mark the use \
         `maybe_undefined` if they are never read"
    ]
    .assert_eq(&message(|graph, t| {
        graph.resource_mut(t.id()).mips = 3;
        dispatch(graph, "write", &[], &[t.mips(0..2)]);
        dispatch(graph, "read", &[t], &[]);
    }));
    let blend = message(|graph, t| _ = graph.pass("blend", Raster).color(t));
    assert!(
        blend.starts_with(r#"pass "blend", resource "t": its contents are undefined"#),
        "{blend}"
    );
}

#[test]
fn undefined_contents_can_be_waived() {
    let mut graph = Graph::new();
    let [t] = images(&mut graph, ["t"]);
    dispatch(&mut graph, "bind", &[t.maybe_undefined()], &[]);
    expect![[r#"
        barrier
          HeapEntry t: NONE -> COMPUTE/SAMPLED_READ, UNDEFINED -> READ_ONLY
        run bind
    "#]]
    .assert_eq(&compiled(&graph).script());
}

#[test]
fn a_pinned_version_after_its_overwrite() {
    expect![
        "pass \"too late\", resource \"t\": the pinned contents were overwritten by pass \
         \"overwrite\"; read them earlier, or copy them"
    ]
    .assert_eq(&message(|graph, t| {
        dispatch(graph, "write", &[], &[t]);
        let pinned = graph.pin(t);
        dispatch(graph, "in time", &[pinned], &[]);
        dispatch(graph, "overwrite", &[], &[t]);
        dispatch(graph, "too late", &[pinned], &[]);
    }));
}

#[test]
fn a_handle_from_another_frame() {
    expect![
        "pass \"write\": the handle of resource number 0 is from another frame; declare it in \
         this one"
    ]
    .assert_eq(&message(|graph, t| {
        graph.clear();
        images(graph, ["new"]);
        dispatch(graph, "write", &[], &[t]);
    }));
}

#[test]
fn an_access_that_the_format_cannot_serve() {
    expect![
        "pass \"draw\", resource \"t\": format R8G8B8A8_UNORM can't serve as Depth; choose \
         another format or access"
    ]
    .assert_eq(&message(|graph, t| _ = graph.pass("draw", Raster).depth(t.clear(0.0))));
}

#[test]
fn an_access_that_an_import_cannot_serve() {
    expect![
        "pass \"write\", resource \"own\": the object was created without STORAGE usage, which \
         Storage access needs; create it with that"
    ]
    .assert_eq(&message(|graph, _| {
        let own = graph.image(
            "own",
            Resource { life: Life::Imported, image_usage: ImageUsage::SAMPLED, ..rgba() },
        );
        dispatch(graph, "write", &[], &[own]);
    }));
}

#[test]
fn uses_that_conflict() {
    expect![
        "pass \"feedback\", resource \"t\": the pass uses it both as color_write and as \
         sampled, and the two conflict; read a copy that an earlier pass makes, or use parts \
         that lie apart"
    ]
    .assert_eq(&message(|graph, t| {
        graph.pass("feedback", Raster).color(t.clear(0.0)).uses(t, Access::SAMPLED);
    }));
}

#[test]
fn ranges_out_of_bounds() {
    expect![
        "pass \"write\", resource \"t\", mip 0, layer 1: the part is out of bounds; the \
         resource has mip 0, layer 0"
    ]
    .assert_eq(&message(|graph, t| _ = dispatch(graph, "write", &[], &[t.layer(1)])));
    expect![
        "pass \"fill\", resource \"b\", bytes 128..257: the part is out of bounds; the resource \
         has bytes 0..256"
    ]
    .assert_eq(&message(|graph, _| {
        let b = graph.buffer("b", Resource::buffer(256));
        graph.pass("fill", Transfer).uses(b.range(128..257), Access::TRANSFER_WRITE);
    }));
}

#[test]
fn sizes_of_zero_or_past_the_limit() {
    expect![[r#"resource "t": its height is zero"#]]
        .assert_eq(&message(|graph, t| graph.resource_mut(t.id()).extent.height = 0));
    expect![[
        r#"resource "t": bytes: 18446744073709551615 is more than the limit of 1099511627776"#
    ]]
    .assert_eq(&message(|graph, t| {
        graph.resource_mut(t.id()).extent = Extent::new(u32::MAX, u32::MAX)
    }));
    expect!["passes: 65537 is more than the limit of 65536"].assert_eq(&message(|graph, _| {
        (0..=limits::PASSES).for_each(|_| _ = graph.pass("", Compute))
    }));
}

#[test]
fn use_after_export_and_export_of_nothing() {
    expect![[
        r#"pass "read", resource "t": it is used after its export; export it after its last pass"#
    ]]
    .assert_eq(&message(|graph, t| {
        dispatch(graph, "write", &[], &[t]);
        graph.export(t, SAMPLED_LATER);
        dispatch(graph, "read", &[t], &[]);
    }));
    expect![
        "resource \"t\": it is exported or read back, but no pass writes it; write it, or leave \
         it out"
    ]
    .assert_eq(&message(|graph, t| graph.export(t, SAMPLED_LATER)));
}

#[test]
fn a_cycle_lists_its_passes() {
    expect![
        "pass \"write\": these passes must each run before the next, in a circle: [\"write\", \
         \"read\", \"last\"]; drop an explicit order"
    ]
    .assert_eq(&message(|graph, t| {
        dispatch(graph, "bystander", &[], &[]);
        let write = dispatch(graph, "write", &[], &[t]);
        let read = dispatch(graph, "read", &[t], &[]);
        let last = dispatch(graph, "last", &[], &[]);
        graph.order(read, last);
        graph.order(last, write);
    }));
}

#[test]
fn attachments_that_do_not_match() {
    expect![
        "pass \"draw\", resource \"t\": it is 64x64 but the pass renders 32x32; make them \
         equal, as `Size::Mip` does beside a mip, or give the pass a render area"
    ]
    .assert_eq(&message(|graph, t| {
        let small = graph.image("small", Resource { extent: Extent::new(32, 32), ..rgba() });
        graph.pass("draw", Raster).color(small.clear(0.0)).color(t.clear(0.0));
    }));
    expect![
        "pass \"dispatch\", resource \"t\": Color access is not possible in anything but a \
         raster pass"
    ]
    .assert_eq(&message(|graph, t| _ = graph.pass("dispatch", Compute).color(t.clear(0.0))));
}

#[test]
fn an_effect_that_the_access_cannot_have() {
    let declare = |role, effect| {
        message(|graph, t| _ = graph.pass("p", Raster).uses(t, Access::new(role, effect)))
    };
    expect![
        "pass \"p\", resource \"t\": Sampled access can only read; declare another effect, or \
         another access"
    ]
    .assert_eq(&declare(Role::Sampled, Effect::Overwrite));
    for role in [Role::PixelRead, Role::Uniform, Role::Vertex, Role::Index, Role::Indirect] {
        assert!(declare(role, Effect::Update).contains("can only read"));
    }
    assert!(declare(Role::Color, Effect::Read).contains("can only write"));
}

#[test]
fn a_buffer_is_followed_whatever_its_format_field_holds() {
    let mut graph = Graph::new();
    let buffer = graph.buffer(
        "b",
        Resource { format: image_of("D24_UNORM_S8_UINT").format, ..Resource::buffer(64) },
    );
    let mut unwritten = graph.clone();
    kept(&mut unwritten, "read", Compute).uses(buffer, Access::STORAGE_READ);
    let error =
        compile(&unwritten, &Options::default(), &mut NominalDevice::default()).unwrap_err();
    assert_eq!(*error.problem(), Problem::UndefinedContents);

    graph.pass("write", Compute).uses(buffer, Access::STORAGE_WRITE);
    kept(&mut graph, "read", Compute).uses(buffer, Access::STORAGE_READ);
    assert_eq!(compiled(&graph).order(), ["write", "read"]);
}

#[test]
fn too_many_semaphores_or_orders() {
    let waits = message(|graph, _| {
        let gated = Resource {
            life: Life::Imported,
            traits: Traits { gated: true, ..Traits::default() },
            ..rgba()
        };
        (0..=limits::GATED_RESOURCES).for_each(|_| _ = graph.image("import", gated));
    });
    expect!["resources that wait for a semaphore: 1025 is more than the limit of 1024"]
        .assert_eq(&waits);

    let orders = message(|graph, _| {
        let before: Vec<_> = (0..1500).map(|_| kept(graph, "before", Compute).handle()).collect();
        let culled = graph.pass("culled", Compute).handle();
        for first in before {
            let then = kept(graph, "after", Compute).handle();
            graph.order(first, culled);
            graph.order(culled, then);
        }
    });
    assert!(
        orders.starts_with(r#"pass "after": explicit orders, with those through culled passes"#),
        "{orders}"
    );
}
