//! The samples on the oldest Vulkan, and on a driver that the loader takes for MoltenVK's kind.

use crate::*;

const SMALL: &str = "--size 96x64 --frames 2 --output picture.png";

fn on_version(sample: &str, version: &str) -> Run {
    let mut launch = Launch::new(sample, SMALL);
    launch.command.env("FRAMEWRIGHT_API_VERSION", version);
    let run = launch.run();
    assert_eq!(run.line("validation"), "no messages", "{sample} on {version}");
    assert!(run.line("device").ends_with(&format!("Vulkan {version}")));
    run
}

#[test]
fn every_sample_draws_the_same_on_vulkan_1_1() {
    for sample in ["async_compute", "deferred", "embed", "gpu_driven", "streaming"] {
        let [old, new] = ["1.1", "1.3"].map(|version| on_version(sample, version));
        let distance = old.picture("picture.png").distance(&new.picture("picture.png"));
        // What has been streamed in by a given frame depends on timing.
        assert!(distance < 1.0 || sample == "streaming", "{sample}: {distance}");
    }
}

#[test]
fn a_portability_driver_is_found() {
    let manifest = std::env::var("VK_DRIVER_FILES")
        .expect("this test needs lavapipe; set FRAMEWRIGHT_VULKAN to conda or debian");
    let mut driver: serde_json::Value =
        serde_json::from_slice(&std::fs::read(&manifest).unwrap()).unwrap();
    let library = PathBuf::from(driver["ICD"]["library_path"].as_str().unwrap());
    // A bare name is searched for. Any other path starts at the manifest.
    if library.components().count() > 1 {
        let library = PathBuf::from(manifest).with_file_name("").join(library);
        driver["ICD"]["library_path"] = library.to_str().into();
    }
    driver["file_format_version"] = "1.0.1".into();
    driver["ICD"]["is_portability_driver"] = true.into();

    let mut launch = Launch::new("embed", SMALL);
    let hidden = launch.folder.path().join("driver.json");
    std::fs::write(&hidden, driver.to_string()).unwrap();
    launch.command.env("VK_DRIVER_FILES", hidden);
    assert_eq!(launch.run().line("validation"), "no messages");
}
