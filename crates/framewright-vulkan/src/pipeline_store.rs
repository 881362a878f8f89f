//! The pipelines that earlier runs needed, and the driver's cache of them, in one file.
//!
//! The file is little-endian: the magic, a CRC-32 of all that follows, the device's identity, the
//! number of pipelines, each pipeline, and then the `VkPipelineCache` data.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ash::vk;

use crate::error::{Called, Error, Result};
use crate::gpu::Gpu;
use crate::pipeline::{PipelineRequest, RenderingLayout};
use crate::runtime::Runtime;
use crate::unique::unique;

const MAGIC: &[u8; 8] = b"FWPIPES1";

/// What [`PipelineStore::open`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    /// If the file is there but can't be read, the cache can't be created, or the runtime is destroyed.
    pub fn open(runtime: &Runtime, path: impl Into<PathBuf>) -> Result<Self> {
        let (gpu, path) = (runtime.gpu()?.clone(), path.into());
        let file = match std::fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            read => Some(read.map_err(|cause| Error::File { path: path.clone(), cause })?),
        };
        let (origin, (pipelines, data)) = match file.as_deref().map(|file| decode(file, &gpu.identity)) {
            None => (StoreOrigin::New, Default::default()),
            Some(Ok(contents)) => (StoreOrigin::Loaded, contents),
            Some(Err(origin)) => (origin, Default::default()),
        };
        let info = vk::PipelineCacheCreateInfo::default().initial_data(data);
        // SAFETY: the data is empty, or all of what this very driver gave.
        let cache = unsafe { gpu.device.create_pipeline_cache(&info, None) }.called("vkCreatePipelineCache")?;
        gpu.name(cache, format_args!("Framewright pipeline cache"));
        let listed = pipelines.iter().cloned().collect();
        Ok(Self { gpu, path, cache, pipelines, listed, origin, _loan: runtime.loan.clone() })
    }

    /// What was found on opening.
    pub fn origin(&self) -> StoreOrigin {
        self.origin
    }

    /// The cache to create pipelines with, on any thread.
    pub fn cache(&self) -> vk::PipelineCache {
        self.cache
    }

    /// The pipelines of earlier runs and those noted since, in the order in which they were first needed.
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
        let data = unsafe { self.gpu.device.get_pipeline_cache_data(self.cache) }.called("vkGetPipelineCacheData")?;
        let file = encode(&self.gpu.identity, &self.pipelines, &data);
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
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    let mut draft = path.as_os_str().to_owned();
    draft.push(format!(".{}-{}.tmp", std::process::id(), unique()));
    let written =
        std::fs::File::create(&draft).and_then(|mut file| file.write_all(contents).and_then(|()| file.sync_all()));
    written.and_then(|()| std::fs::rename(&draft, path)).inspect_err(|_| _ = std::fs::remove_file(&draft))
}

fn encode(identity: &[u8], pipelines: &[PipelineRequest], data: &[u8]) -> Vec<u8> {
    let mut body = identity.to_vec();
    let put = |body: &mut Vec<u8>, words: &[u32]| body.extend(words.iter().flat_map(|word| word.to_le_bytes()));
    put(&mut body, &[pipelines.len() as u32]);
    for PipelineRequest { name, rendering } in pipelines {
        put(&mut body, &[name.len() as u32]);
        body.extend(name.as_bytes());
        put(&mut body, &[u32::from(rendering.is_some())]);
        let Some(layout) = rendering else { continue };
        let formats: Vec<_> = layout.color_formats.iter().map(|format| format.as_raw() as u32).collect();
        for list in [&formats, &layout.locations, &layout.color_inputs] {
            put(&mut body, &[list.len() as u32]);
            put(&mut body, list);
        }
        put(&mut body, &[layout.depth_format, layout.stencil_format].map(|format| format.as_raw() as u32));
        put(&mut body, &[layout.samples.as_raw(), layout.view_mask, layout.depth_input, layout.stencil_input]);
        put(&mut body, &[u32::from(layout.remapped)]);
    }
    body.extend(data);
    [MAGIC, &crc32fast::hash(&body).to_le_bytes()[..], &body].concat()
}

fn decode<'f>(file: &'f [u8], identity: &[u8]) -> Result<(Vec<PipelineRequest>, &'f [u8]), StoreOrigin> {
    let mut reader = Reader(file.strip_prefix(MAGIC).ok_or(StoreOrigin::Damaged)?);
    if reader.word() != Some(crc32fast::hash(reader.0)) {
        return Err(StoreOrigin::Damaged);
    }
    let mut reader = Reader(reader.0.strip_prefix(identity).ok_or(StoreOrigin::Stale)?);
    let pipelines = reader.list(Reader::pipeline).ok_or(StoreOrigin::Damaged)?;
    Ok((pipelines, reader.0))
}

struct Reader<'f>(&'f [u8]);

impl Reader<'_> {
    fn word(&mut self) -> Option<u32> {
        Some(u32::from_le_bytes(self.0.split_off(..4)?.try_into().ok()?))
    }

    fn format(&mut self) -> Option<vk::Format> {
        Some(vk::Format::from_raw(self.word()? as i32))
    }

    fn list<T>(&mut self, item: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.word()?).map(|_| item(self)).collect()
    }

    fn pipeline(&mut self) -> Option<PipelineRequest> {
        let length = self.word()? as usize;
        let name = String::from_utf8(self.0.split_off(..length)?.to_vec()).ok()?;
        let rendering = if self.word()? == 0 { None } else { Some(self.layout()?) };
        Some(PipelineRequest { name, rendering })
    }

    fn layout(&mut self) -> Option<RenderingLayout> {
        Some(RenderingLayout {
            color_formats: self.list(Self::format)?,
            locations: self.list(Self::word)?,
            color_inputs: self.list(Self::word)?,
            depth_format: self.format()?,
            stencil_format: self.format()?,
            samples: vk::SampleCountFlags::from_raw(self.word()?),
            view_mask: self.word()?,
            depth_input: self.word()?,
            stencil_input: self.word()?,
            remapped: self.word()? != 0,
        })
    }
}
