//! Learning which pipelines a frame needs, and keeping that across runs.

use std::path::PathBuf;

use crate::rig::*;

fn requests(rig: &mut Rig<'_>) -> Vec<PipelineRequest> {
    let mut frame = rig.frame();
    let [albedo, lit, debug] = ["albedo", "lit", "debug"].map(|name| frame.image(name, rgba(8)));
    let depth = frame.image("depth", ImageDesc::new_2d(vk::Format::D32_SFLOAT, Extent::new(8, 8)));
    frame
        .raster("gbuffer")
        .adaptable()
        .color(albedo.clear(RED))
        .depth(depth.clear(0.0))
        .pipeline("opaque")
        .pipeline("masked");
    frame.raster("light").adaptable().read_pixel(albedo).color(lit.discard()).pipeline("sun");
    frame.raster("debug").color(debug.discard()).pipeline("debug");
    frame.compute("post").sample(lit).side_effects().pipeline("bloom");
    let prepared = rig.runtime.prepare(&mut frame, rig.allocator).unwrap();
    let requests = prepared.pipelines().collect();
    prepared.submit(&mut ()).unwrap();
    requests
}

#[test]
fn live_passes_pipelines_come_with_the_attachments_that_they_run_under() {
    everywhere(|rig| {
        let requests = requests(rig);
        assert_eq!(
            requests.iter().map(|request| &request.name[..]).collect::<Vec<_>>(),
            ["opaque", "masked", "sun", "bloom"]
        );
        let sun = requests[2].rendering.as_ref().unwrap();
        if rig.desc.features.local_read {
            assert_eq!(
                (&sun.color_formats[..], sun.depth_format),
                (&[RGBA, RGBA][..], vk::Format::D32_SFLOAT)
            );
            assert_eq!(
                (&sun.locations[..], &sun.color_inputs[..]),
                (&[vk::ATTACHMENT_UNUSED, 0][..], &[0, vk::ATTACHMENT_UNUSED][..])
            );
        } else {
            assert_eq!(
                (&sun.color_formats[..], sun.depth_format, sun.remapped),
                (&[RGBA][..], vk::Format::UNDEFINED, false)
            );
        }
        assert_eq!(requests[3].rendering, None);

        assert_eq!(rig.runtime.counters().pipelines_not_warmed, 4);
        requests.iter().skip(1).for_each(|request| rig.runtime.mark_warm(request.clone()));
        rig.runtime.settings.options.alias = false;
        self::requests(rig);
        assert_eq!(rig.runtime.counters().pipelines_not_warmed, 5);
    });
}

fn fresh_path(test: &str) -> PathBuf {
    let folder = std::env::temp_dir().join(format!("framewright-{test}-{}", std::process::id()));
    _ = std::fs::remove_dir_all(&folder);
    folder.join("pipelines.bin")
}

fn save(rig: &mut Rig<'_>, path: &PathBuf) -> Vec<PipelineRequest> {
    let (mut store, requests) = (PipelineStore::open(rig.runtime, path).unwrap(), requests(rig));
    assert_eq!(store.origin(), StoreOrigin::New);
    assert_eq!(requests.iter().chain(&requests).filter(|request| store.note(request)).count(), 4);
    store.save().unwrap();
    requests
}

fn reopen(rig: &Rig<'_>, path: &PathBuf) -> (StoreOrigin, Vec<PipelineRequest>) {
    let store = PipelineStore::open(rig.runtime, path).unwrap();
    (store.origin(), store.pipelines().to_vec())
}

#[test]
fn the_store_comes_back_whole() {
    everywhere(|rig| {
        let path = fresh_path("whole");
        let requests = save(rig, &path);
        assert_eq!(reopen(rig, &path), (StoreOrigin::Loaded, requests));
        assert!(rig.sim.is_none_or(|sim| sim.stats().pipeline_caches_restored == 1));
        assert_eq!(std::fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
        std::fs::remove_dir_all(path.parent().unwrap()).unwrap();
    });
}

#[test]
fn a_store_in_the_first_format_still_opens() {
    on_sim(Profile::tiler(), |rig, _| {
        let path = fresh_path("first-format");
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, include_bytes!("FWPIPES1.bin")).unwrap();
        assert_eq!(reopen(rig, &path), (StoreOrigin::Loaded, requests(rig)));
        std::fs::remove_dir_all(path.parent().unwrap()).unwrap();
    });
}

#[test]
fn a_stale_or_damaged_store_is_dropped() {
    let path = fresh_path("damaged");
    on_sim(Profile::tiler(), |rig, _| drop(save(rig, &path)));
    on_sim(Profile { pipeline_cache_uuid: [9; 16], ..Profile::tiler() }, |rig, _| {
        assert_eq!(reopen(rig, &path), (StoreOrigin::Stale, vec![]))
    });
    on_sim(Profile::tiler(), |rig, sim| {
        let good = std::fs::read(&path).unwrap();
        for at in 0..good.len() {
            let mut flipped = good.clone();
            flipped[at] ^= 0x10;
            for bad in [&good[..at], &flipped] {
                std::fs::write(&path, bad).unwrap();
                assert_eq!(reopen(rig, &path), (StoreOrigin::Damaged, vec![]), "at byte {at}");
            }
        }
        assert_eq!(sim.stats().pipeline_caches_restored, 0);
    });
    std::fs::remove_dir_all(path.parent().unwrap()).unwrap();
}
