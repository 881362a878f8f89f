//! The pipelines that earlier runs needed, and the driver's cache of them, in one file.

mod format;

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ash::vk;

use crate::error::{Called, Error, Result};
use crate::gpu::Gpu;
use crate::pipeline::PipelineRequest;
use crate::runtime::Runtime;

/// What [`PipelineStore::open`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StoreOrigin {
    /// There was no file.
    New,
    /// The file was loaded.
    Loaded,
    /// The file was from another device or driver, and was ignored.
    Stale,
    /// The file was damaged, and was ignored.
    Damaged,
}

/// Keeps a list of pipelines and a `VkPipelineCache` across runs, so that an engine can build its
/// pipelines before a frame needs them. Drop it before the device is destroyed.
pub struct PipelineStore {
    gpu: Arc<Gpu>,
    path: PathBuf,
    cache: vk::PipelineCache,
    pipelines: Vec<PipelineRequest>,
    /// The same, to find quickly.
    listed: HashSet<PipelineRequest>,
    origin: StoreOrigin,
    _loan: Arc<()>,
}

impl PipelineStore {
    /// Loads the file at `path`. One that is missing, stale or damaged gives an empty store.
    ///
    /// # Errors
    /// If the file is there but can't be read, the cache can't be created, or the runtime is
    /// destroyed.
    pub fn open(runtime: &Runtime, path: impl Into<PathBuf>) -> Result<Self> {
        let (gpu, path) = (runtime.device.live()?.clone(), path.into());
        let file = match std::fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            read => Some(read.map_err(|cause| Error::File { path: path.clone(), cause })?),
        };
        let (origin, (pipelines, data)) =
            match file.as_deref().map(|file| format::decode(file, &gpu.identity)) {
                None => (StoreOrigin::New, Default::default()),
                Some(Ok(contents)) => (StoreOrigin::Loaded, contents),
                Some(Err(origin)) => (origin, Default::default()),
            };
        let info = vk::PipelineCacheCreateInfo::default().initial_data(data);
        // SAFETY: the data is empty, or all of what this very driver gave.
        let cache = unsafe { gpu.device.create_pipeline_cache(&info, None) }
            .called("vkCreatePipelineCache")?;
        gpu.name(cache, format_args!("Framewright pipeline cache"));
        let listed = pipelines.iter().cloned().collect();
        Ok(Self { gpu, path, cache, pipelines, listed, origin, _loan: runtime.device.loan.clone() })
    }

    /// What was found on opening.
    pub fn origin(&self) -> StoreOrigin {
        self.origin
    }

    /// The cache to create pipelines with, on any thread.
    pub fn cache(&self) -> vk::PipelineCache {
        self.cache
    }

    /// The pipelines of earlier runs and those noted since, in the order in which they were first
    /// needed.
    pub fn pipelines(&self) -> &[PipelineRequest] {
        &self.pipelines
    }

    /// Adds a pipeline to the list, and says whether it is new.
    pub fn note(&mut self, pipeline: &PipelineRequest) -> bool {
        if self.listed.contains(pipeline) {
            return false;
        }
        self.listed.insert(pipeline.clone());
        self.pipelines.push(pipeline.clone());
        true
    }

    /// Drops pipelines from the list, such as those whose names the engine no longer knows.
    pub fn retain(&mut self, mut keep: impl FnMut(&PipelineRequest) -> bool) {
        for dropped in self.pipelines.extract_if(.., |pipeline| !keep(pipeline)) {
            self.listed.remove(&dropped);
        }
    }

    /// Writes the file. A reader, or a crash, sees either the old one or all of the new one.
    ///
    /// # Errors
    /// If it can't be written. The old file is then as it was.
    pub fn save(&self) -> Result<()> {
        // SAFETY: the cache is live.
        let data = unsafe { self.gpu.device.get_pipeline_cache_data(self.cache) }
            .called("vkGetPipelineCacheData")?;
        let file = format::encode(&self.gpu.identity, &self.pipelines, &data);
        replace(&self.path, &file).map_err(|cause| Error::File { path: self.path.clone(), cause })
    }
}

/// Destroys the cache, without saving.
impl Drop for PipelineStore {
    fn drop(&mut self) {
        // SAFETY: the store owns the cache, and pipelines don't depend on it once they exist.
        unsafe { self.gpu.device.destroy_pipeline_cache(self.cache, None) };
    }
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    // A plain temporary file would be readable by its owner alone.
    let mut draft = tempfile::Builder::new().make_in(folder, |draft| File::create_new(draft))?;
    draft.write_all(contents)?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}
