use framewright_core::*;

use super::*;

/// A device unlike the nominal one in every way.
struct OddDevice;

impl Device for OddDevice {
    fn abilities(&self) -> Abilities {
        Abilities {
            families: PerQueue([Some(2), Some(0), None]),
            buffer_image_granularity: 4096,
            max_block_bytes: 1 << 20,
            max_color_attachments: 4,
            lazy_memory: true,
            local_read: true,
            unified_layouts: false,
            coarse_transfers: true,
            fills_are_copies: true,
            simple_events: true,
        }
    }

    fn memory_needs(&mut self, id: ResourceId, object: &Resource) -> Result<MemoryNeeds, String> {
        let memory_types =
            if object.traits.lazy { 8 } else { 3 + u32::from(object.is_image()) * 2 };
        Ok(MemoryNeeds {
            size: object.nominal_bytes() + 777,
            alignment: 512 << (id.0 % 3),
            memory_types,
            dedicated: id.0 == 2,
        })
    }
}

fn format(name: &str) -> Format {
    Format::from_name(name).unwrap()
}

fn image(name: &str) -> Resource {
    Resource::image(format(name), Extent::new(64, 64))
}

fn draws(graph: &mut Graph) -> Image {
    let many = |name| Resource { samples: 4, ..image(name) };
    let color = graph.image("color", many("R8G8B8A8_UNORM"));
    let depth = graph.image("depth", many("D24_UNORM_S8_UINT"));
    let hdr = graph.image("hdr", image("R8G8B8A8_UNORM"));
    let nearest = graph.image("depth", image("D24_UNORM_S8_UINT"));
    let lit = graph.image(
        "depth#2",
        Resource { image_usage: ImageUsage::from_bits_retain(1 << 20), ..image("R8G8B8A8_UNORM") },
    );
    let albedo = graph.image("albedo", image("R8G8B8A8_UNORM"));
    let cube = graph.image("cube", Resource { layers: 6, mips: 2, ..image("R32_SFLOAT") });
    let scaled = graph.area(Rect { origin: [1, 2], size: [30, 31] }, Outside::Dead);
    let tile = graph.area(Extent::new(8, 8).into(), Outside::Kept);

    let mut pass = graph.pass("draw", PassKind::Raster);
    pass.color(color.clear([0.1, f64::INFINITY, -3.0, 1.0])).depth(depth.clear((1.0, 7)));
    pass.resolve(color, hdr, ResolveMode::Usual).resolve(
        depth,
        nearest.aspects(Aspects::DEPTH),
        ResolveMode::Min,
    );
    let mut pass = graph.pass("draw", PassKind::Raster);
    (pass.settings().multiview, pass.settings().never_merge) = (true, true);
    pass.color(cube.mip(0).discard());
    graph.pass("tile", PassKind::Raster).within(tile).color(cube.mip(1).layers(2..4).clear(0.5));
    let first_hdr = graph.pin(hdr);
    let mut pass = graph.pass("gbuffer", PassKind::Raster);
    pass.within(scaled).color(albedo.srgb(true).discard()).uses(first_hdr, Access::SAMPLED);
    pass.uses(cube.mip(0).viewed_as(ViewKind::Cube), Access::SAMPLED.at(Stages::MESH_SHADER_EXT));
    pass.uses(cube.mip(1).maybe_undefined().reinterpreted(format("R32_UINT")), Access::SAMPLED);
    pass.settings().adaptable = true;
    let mut pass = graph.pass("light", PassKind::Raster);
    pass.within(scaled).uses(albedo.srgb(true), Access::PIXEL_READ).color(lit.discard());
    pass.uses(nearest.aspects(Aspects::DEPTH), Access::DEPTH_TEST).settings().adaptable = true;
    lit
}

fn traces(graph: &mut Graph) -> Buffer {
    let usage = BufferUsage::all();
    let traits = Traits { concurrent: true, host_visible: true, ..Traits::default() };
    let mesh = graph.buffer(
        "mesh",
        Resource { life: Life::Imported, buffer_usage: usage, traits, ..Resource::buffer(999) },
    );
    let mut uploaded =
        State::new(Scope::new(Stages::COPY, Accesses::TRANSFER_WRITE), Layout::UNDEFINED)
            .on(Queue::Transfer);
    uploaded.also_read_on = [Queue::Compute].into_iter().collect();
    graph.enters(mesh, uploaded);
    graph.enters(mesh.range(900..999), State::UNDEFINED);
    let mesh = mesh.range(0..900);
    let alone = Traits { never_alias: true, ..Traits::default() };
    let scratch = graph.buffer("scratch", Resource { traits: alone, ..Resource::buffer(100) });
    let [tree, counts] = ["tree", "counts"].map(|name| graph.buffer(name, Resource::buffer(256)));

    let mut pass = graph.pass("build", PassKind::Compute);
    pass.uses(mesh, Access::BUILD_INPUT)
        .uses(scratch, Access::BUILD_SCRATCH)
        .uses(tree, Access::STRUCTURE_BUILD);
    pass.settings().queue = Queue::Compute;
    let update_scratch = Access::new(Role::BuildScratch, Effect::Update);
    graph
        .pass("refit", PassKind::Compute)
        .uses(tree, Access::STRUCTURE_UPDATE)
        .uses(scratch, update_scratch);
    graph.pass("zero", PassKind::Transfer).uses(counts, Access::TRANSFER_WRITE).settings().queue =
        Queue::Transfer;
    for _ in 0..2 {
        let mut pass = graph.pass("trace", PassKind::RayTracing);
        pass.uses(tree, Access::STRUCTURE_READ).uses(mesh, Access::SHADER_TABLE);
        pass.uses(counts.range(16..64), Access::STORAGE_READ_WRITE.unordered());
    }
    counts
}

pub fn with_every_feature(options: &Options) -> (Graph, Plan) {
    let mut graph = Graph::new();
    let (lit, counts) = (draws(&mut graph), traces(&mut graph));
    let existing = |life, traits| Resource {
        life,
        traits,
        image_usage: ImageUsage::all(),
        ..image("R8G8B8A8_UNORM")
    };
    let screen = graph.image(
        "screen",
        existing(Life::Imported, Traits { gated: true, optional: true, ..Traits::default() }),
    );
    let video = graph.image("video \"\n\u{0}", existing(Life::Imported, Traits::default()));
    let history = graph.image("", existing(Life::Tracked, Traits::default()));
    let ramp = graph.image(
        "ramp",
        Resource {
            shape: Shape::Image1d,
            ..Resource::image(Format(1_000_340_000), Extent::new(9, 1))
        },
    );
    let volume = graph.image(
        "volume",
        Resource::image(format("R8_UNORM"), Extent { width: 4, height: 4, depth: 4 }),
    );
    graph.enters(video, State::idle(Layout(1_000_024_000)).owned_by(7));
    graph.exits(video, State::idle(Layout::GENERAL).owned_by(7));
    graph.exits(screen, State::PRESENT);
    graph.export(counts, State::HOST_READ);

    let raw = RawAccess {
        enters: Scope::new(Stages::COMPUTE_SHADER, Accesses::SHADER_STORAGE_WRITE),
        leaves: Scope::new(Stages::from_bits_retain(1 << 26), Accesses::from_bits_retain(1 << 36)),
        enters_in: Layout::GENERAL,
        leaves_in: Layout::TRANSFER_DST_OPTIMAL,
    };
    let mut pass = graph.pass("upscale", PassKind::Foreign);
    pass.uses_raw(history, Effect::Overwrite, raw)
        .uses(video, Access::SAMPLED.at(Stages::COMPUTE_SHADER));
    let upscale = pass.handle();
    let mut pass = graph.pass("upload", PassKind::Transfer);
    pass.uses(ramp, Access::TRANSFER_WRITE).uses(volume, Access::TRANSFER_WRITE.at(Stages::CLEAR));
    pass.settings().side_effects = true;
    let upload = pass.handle();
    graph
        .pass("show", PassKind::Raster)
        .uses(lit, Access::SAMPLED)
        .uses(volume, Access::SAMPLED)
        .color(screen.discard());
    graph.pass("unneeded", PassKind::Compute).uses(volume, Access::STORAGE_WRITE);
    graph.order(upload, upscale);
    let plan = compile(&graph, options, &mut OddDevice).unwrap();
    (graph, plan)
}

pub fn every_switch() -> Options {
    Options {
        schedule: Schedule::Overlap(Budget::Bytes(300_000)),
        split_barriers: true,
        ..Options::default()
    }
}

fn choices() -> [Options; 7] {
    let usual = Options::default();
    [
        usual,
        every_switch(),
        Options {
            schedule: Schedule::Overlap(Budget::Unlimited),
            queues: Queues::Automatic,
            ..usual
        },
        Options {
            schedule: Schedule::Overlap(Budget::Default),
            queues: Queues::Single,
            alias: false,
            ..usual
        },
        Options { schedule: Schedule::Memory, ..usual },
        Options { schedule: Schedule::Random(u64::MAX), merge_passes: false, ..usual },
        Options { cull: false, full_barriers: true, poison: true, ..usual },
    ]
}

fn assert_round_trip(graph: &Graph, plan: &Plan) {
    let text = FrameFile::capture("frame", graph, plan).to_json();
    let (graph_again, plan_again) = planned(&text).unwrap();
    assert_eq!(plan_again, *plan);
    let dump_again = dump::Dump::new(&graph_again, &plan_again).to_string();
    assert_eq!(dump_again, dump::Dump::new(graph, plan).to_string());
    assert_eq!(FrameFile::capture("frame", &graph_again, &plan_again).to_json(), text);
}

#[test]
fn a_capture_of_every_feature_gives_the_same_plan() {
    for options in choices() {
        let (graph, plan) = with_every_feature(&options);
        assert_round_trip(&graph, &plan);
    }
}

#[test]
fn captures_of_example_and_random_frames_give_the_same_plans() {
    let examples = FRAMES.map(|frame| FrameFile::parse(&text_of(frame)).unwrap());
    for file in examples.into_iter().chain((0..10).map(|seed| FrameFile::random(seed, 60, 64))) {
        let graph = file.graph().unwrap();
        for options in choices() {
            assert_round_trip(&graph, &compile(&graph, &options, &mut file.device()).unwrap());
        }
    }
}

#[test]
fn a_capture_keeps_what_is_no_part_of_the_plan() {
    let (graph, plan) = with_every_feature(&Options::default());
    let name = graph.pass_name(PassId(5)).into();
    let timings = [PassTiming {
        name,
        pass: PassId(5),
        queue: Queue::Compute,
        start_ns: u64::MAX - 9,
        end_ns: u64::MAX,
    }];
    let file = FrameFile::parse(
        &FrameFile::capture("all", &graph, &plan).with_timings(&timings).to_json(),
    )
    .unwrap();
    assert_eq!(file.timings(), timings);
    let again = file.graph().unwrap();
    assert!(graph.pass_ids().all(|id| again.area_of(id) == graph.area_of(id)));
    assert!(
        (0..graph.uses().len() as u32)
            .map(UseId)
            .all(|id| again.clear_value(id) == graph.clear_value(id))
    );
    let names: Vec<_> = file.resources[1..5].iter().map(|resource| &*resource.name).collect();
    assert_eq!(names, ["depth", "hdr", "depth#3", "depth#2"]);
    assert_eq!(file.passes[3].uses[1].pinned_before.as_deref(), Some("gbuffer"));
    assert!(
        file.resources
            .iter()
            .flat_map(|r| &r.exits)
            .any(|exit| exit.closed_from.as_deref() == Some("upscale"))
    );
}

#[test]
fn times_that_are_saved_with_guessed_queues_leave_the_plan_as_it_was() {
    let mut file = FrameFile::parse(&text_of("deferred_async")).unwrap();
    file.options.queues = Queues::Automatic;
    let (graph, plan) = planned(&file.to_json()).unwrap();
    let timing = |pass| PassTiming {
        name: graph.pass_name(pass).into(),
        pass,
        queue: Queue::Graphics,
        start_ns: 0,
        end_ns: 1_000,
    };
    let timings: Vec<_> = plan.live().map(timing).collect();
    let mut captured = FrameFile::capture("", &graph, &plan).with_timings(&timings);
    assert_eq!(planned(&captured.to_json()).unwrap().1, plan);
    assert!(dump::Dump::new(&graph, &plan).to_string().contains("chosen by guessed times"));

    captured.guessed_queues = false;
    let (graph, plan) = planned(&captured.to_json()).unwrap();
    assert!(dump::Dump::new(&graph, &plan).to_string().contains("chosen by measured times"));
}
