//! Frame files: reading, refusing and saving them.

mod capturing;
mod reading;
mod refusing;

use framewright_core::file::FrameFile;
use framewright_core::{Graph, Plan, compile};

/// The project's example frames.
const FRAMES: [&str; 4] = ["textbook", "deferred_async", "forward_post", "streaming_msaa"];

fn text_of(frame: &str) -> String {
    std::fs::read_to_string(format!("{}/../../frames/{frame}.json", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

fn planned(text: &str) -> Result<(Graph, Plan), String> {
    let file = FrameFile::parse(text).map_err(|error| error.to_string())?;
    let graph = file.graph().map_err(|error| error.to_string())?;
    let plan =
        compile(&graph, &file.options, &mut file.device()).map_err(|error| error.to_string())?;
    Ok((graph, plan))
}
