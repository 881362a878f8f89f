//! What the compiler knows of Vulkan's formats, stages, accesses and layouts, and what it refuses.

use crate::rig::*;

fn format(name: &str) -> Format {
    Format::from_name(name).unwrap()
}

fn outcome(declare: impl FnOnce(&mut Graph)) -> Result<Plan, String> {
    let mut graph = Graph::new();
    declare(&mut graph);
    compile(&graph, &Options::default(), &mut NominalDevice::default())
        .map_err(|error| error.to_string())
}

/// The object that a raw read in this state makes of `resource`.
fn read_raw(resource: Resource, scope: Scope, layout: Layout) -> Result<Resource, String> {
    let plan = outcome(|graph| {
        let id = graph.add("it", resource).id();
        let handle = match graph.as_image(id) {
            Some(image) => Handle::from(image.maybe_undefined()),
            None => graph.as_buffer(id).unwrap().maybe_undefined().into(),
        };
        let raw = RawAccess { enters: scope, leaves: scope, enters_in: layout, leaves_in: layout };
        kept(graph, "raw", Foreign).uses_raw(handle, Effect::Read, raw);
    });
    Ok(plan?.resources[0].object)
}

#[test]
fn formats_have_their_own_sizes() {
    for (name, number, bytes) in [
        ("R8G8B8A8_UNORM", 37, 12 * 12 * 4),
        ("A4R4G4B4_UNORM_PACK16", 1_000_340_000, 12 * 12 * 2),
        ("A8_UNORM", 1_000_470_001, 12 * 12),
        ("ASTC_6X5_SFLOAT_BLOCK", 1_000_066_003, 2 * 3 * 16),
        ("G8B8G8R8_422_UNORM", 1_000_156_000, 6 * 12 * 4),
        ("G8_B8R8_2PLANE_420_UNORM", 1_000_156_003, 12 * 12 + 6 * 6 * 2),
    ] {
        assert_eq!((format(name).0, format(name).bytes(12, 12)), (number, bytes), "{name}");
    }
    assert_eq!(format("ASTC_3X3X3_UNORM_BLOCK_EXT").volume_bytes(3, 3, 7), 3 * 16);
    assert!(Format::named().all(|named| Format::from_name(&named.to_string()) == Some(named)));
}

#[test]
fn an_aspect_has_its_own_format_in_a_buffer() {
    for (both, depth) in [
        ("D16_UNORM_S8_UINT", "D16_UNORM"),
        ("D24_UNORM_S8_UINT", "X8_D24_UNORM_PACK32"),
        ("D32_SFLOAT_S8_UINT", "D32_SFLOAT"),
    ] {
        assert_eq!(format(both).packed(Aspects::DEPTH), format(depth));
        assert_eq!(format(both).packed(Aspects::STENCIL), format("S8_UINT"));
    }
}

#[test]
fn every_srgb_format_has_its_unorm_twin() {
    for srgb in Format::named().filter(|named| named.to_string().contains("_SRGB")) {
        let unorm = format(&srgb.to_string().replace("_SRGB", "_UNORM"));
        for own in [srgb, unorm] {
            assert_eq!(
                [ViewFormat::Srgb.of(own), ViewFormat::Unorm.of(own)],
                [Some(srgb), Some(unorm)]
            );
        }
    }
    assert_eq!(ViewFormat::Unorm.of(format("R16_UNORM")), None);
}

#[test]
fn a_view_keeps_to_its_compatibility_class() {
    let view = |own: &str, view: Format| {
        outcome(|graph| {
            let image = graph.image("image", image_of(own)).maybe_undefined();
            dispatch(graph, "look", &[image.reinterpreted(view)], &[]);
        })
    };
    assert!(view("BC3_UNORM_BLOCK", format("BC3_SRGB_BLOCK")).is_ok());
    assert!(view("A4R4G4B4_UNORM_PACK16", format("R16_UINT")).is_ok());
    for (own, other) in [
        ("BC3_UNORM_BLOCK", "BC7_UNORM_BLOCK"),
        ("R8_UNORM", "A8_UNORM"),
        ("D32_SFLOAT", "R32_SFLOAT"),
    ] {
        assert!(view(own, format(other)).unwrap_err().contains("compatibility class"), "{own}");
    }
    assert!(view("R8G8B8A8_UNORM", Format(u32::MAX)).unwrap_err().contains("newer than"));
}

#[test]
fn what_the_tables_lack_is_refused() {
    let (stage, access) = (Stages::from_bits_retain(1 << 63), Accesses::from_bits_retain(1 << 63));
    let sampled = State::sampled(Stages::COMPUTE_SHADER).scope;
    for (resource, scope, layout, what) in [
        (
            Resource { format: Format(2_000_000_000), ..rgba() },
            sampled,
            Layout::GENERAL,
            "format 2000000000",
        ),
        (rgba(), Scope::execution(stage), Layout::GENERAL, "stage 0x8000000000000000"),
        (
            rgba(),
            Scope::new(Stages::ALL_COMMANDS, access),
            Layout::GENERAL,
            "access 0x8000000000000000",
        ),
        (rgba(), sampled, Layout(77), "layout 77"),
    ] {
        assert!(
            read_raw(resource, scope, layout)
                .unwrap_err()
                .contains(&format!("{what} is newer than")),
            "{what}"
        );
    }
}

#[test]
fn every_named_layout_has_its_rules() {
    let sampled = State::sampled(Stages::COMPUTE_SHADER).scope;
    for layout in Layout::named() {
        let error = read_raw(rgba(), sampled, layout).err().unwrap_or_default();
        assert!(!error.contains("newer than"), "{error}");
    }
    let error = read_raw(image_of("D24_UNORM_S8_UINT"), sampled, Layout::DEPTH_READ_ONLY_OPTIMAL)
        .unwrap_err();
    assert!(error.contains("suits all of its aspects"), "{error}");
}

#[test]
fn the_accesses_of_extensions_read_and_call_for_their_usage() {
    use {Accesses as A, Stages as S};
    for (stages, access, usage) in [
        (
            S::CONDITIONAL_RENDERING_EXT,
            A::CONDITIONAL_RENDERING_READ_EXT,
            BufferUsage::CONDITIONAL_RENDERING_EXT,
        ),
        (
            S::DRAW_INDIRECT,
            A::TRANSFORM_FEEDBACK_COUNTER_READ_EXT,
            BufferUsage::TRANSFORM_FEEDBACK_COUNTER_BUFFER_EXT,
        ),
    ] {
        let buffer =
            read_raw(Resource::buffer(4), Scope::new(stages, access), Layout::UNDEFINED).unwrap();
        assert_eq!(buffer.buffer_usage, usage);
        let elsewhere =
            read_raw(Resource::buffer(4), Scope::new(S::COPY, access), Layout::UNDEFINED);
        assert!(elsewhere.unwrap_err().contains("none of its stages can make"));
    }
    let rates = Scope::new(
        S::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR,
        A::FRAGMENT_SHADING_RATE_ATTACHMENT_READ_KHR,
    );
    let image = read_raw(image_of("R8_UINT"), rates, Layout::GENERAL).unwrap();
    assert_eq!(image.image_usage, ImageUsage::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR);
    for (name, access) in A::NAMED.iter_names() {
        assert_eq!(access.writes() == access, name.contains("WRITE"), "{name}");
    }
}

#[test]
fn a_raw_use_at_either_end_of_the_pipeline_keeps_its_transitions_in_order() {
    for end in [Stages::TOP_OF_PIPE, Stages::BOTTOM_OF_PIPE] {
        let plan = outcome(|graph| {
            let ([image], scope) = (images(graph, ["image"]), Scope::execution(end));
            let raw = RawAccess {
                enters: scope,
                leaves: scope,
                enters_in: Layout::GENERAL,
                leaves_in: Layout::GENERAL,
            };
            graph.pass("raw", Foreign).uses_raw(image, Effect::Overwrite, raw);
            dispatch(graph, "read", &[image], &[]);
        });
        let barriers = plan.unwrap().barriers;
        assert_eq!(
            [barriers[0].destination.stages, barriers[1].source.stages],
            [Stages::ALL_COMMANDS; 2]
        );
    }
}
