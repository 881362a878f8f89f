//! The flags that every sample takes.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::error::ErrorKind;
use clap::{Arg, Args, Command, FromArgMatches, ValueEnum, value_parser};
use framewright_vulkan::ash::vk;
use framewright_vulkan::bootstrap::{Context, ContextDesc};
use framewright_vulkan::framewright_core::flags::OptionFlags;
use framewright_vulkan::{Extent, Labels, Options, Settings, SwapchainDesc};
use raw_window_handle::RawDisplayHandle;

use crate::inspect::InspectFlags;

const HEADLESS_FRAMES: u64 = 16;

/// For a sample with no flags of its own.
#[derive(Args)]
pub struct NoFlags {}

/// The flags that every sample takes.
#[derive(Args)]
#[command(about = None, long_about = None, next_help_heading = "Running")]
#[group(skip)]
pub struct Flags {
    /// Open no window; also chosen when there is no display
    #[arg(long)]
    pub(crate) headless: bool,
    /// Stop after this many frames [default: 16 when headless]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    pub frames: Option<u64>,
    /// Run headless, and save the last frame here [default when headless: SAMPLE.png]
    #[arg(long, value_name = "FILE.png")]
    pub(crate) output: Option<PathBuf>,
    /// The size of the window or the picture
    #[arg(long, value_name = "WxH", default_value = "1280x720", value_parser = parse_size)]
    pub size: Extent,
    /// How frames reach the window; fifo where the surface lacks the mode
    #[arg(long, default_value = "fifo")]
    present_mode: PresentMode,
    /// The number of swapchain images, within the surface's limits
    #[arg(long, value_name = "N", default_value_t = 3)]
    images: u32,
    /// Keep the list of pipelines and the driver's cache here, and build those pipelines before the
    /// first frame
    #[arg(long, value_name = "FILE")]
    pub(crate) pipeline_cache: Option<PathBuf>,
    /// Run without the validation layer, to measure speed
    #[arg(long)]
    no_validation: bool,
    /// Record every pass in every frame
    #[arg(long)]
    no_reuse: bool,
    /// Wait for the GPU before each frame, and print the median CPU time of a frame
    #[arg(long)]
    pub(crate) cpu_time: bool,
    /// Run slowly, and check that each pass does to the data what it declares
    #[arg(long)]
    audit: bool,
    #[command(flatten)]
    planning: OptionFlags,
    #[command(flatten)]
    pub(crate) inspect: InspectFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum PresentMode {
    Fifo,
    FifoRelaxed,
    Mailbox,
    Immediate,
}

impl Flags {
    /// Reads these flags and a sample's own from the command line, or exits with a usage message.
    pub(crate) fn parse<A: Args>(name: &'static str) -> (Self, A) {
        Self::parse_with(name, |command| command)
    }

    /// Reads the command line for a sample with a loop of its own. It refuses the flags that only a
    /// [`Harness`](crate::Harness) can serve.
    pub fn parse_without_harness(name: &'static str) -> Self {
        let unserved = InspectFlags::augment_args(Command::new(name));
        let is_unserved =
            |flag: &Arg| unserved.get_arguments().any(|other| other.get_id() == flag.get_id());
        let hide = |flag: Arg| {
            if is_unserved(&flag)
                || flag.get_id() == "pipeline_cache"
                || flag.get_id() == "cpu_time"
            {
                flag.hide(true)
            } else {
                flag
            }
        };
        let (flags, NoFlags {}) = Self::parse_with(name, |command| command.mut_args(hide));
        let inspect = &flags.inspect;
        if inspect.dump
            || inspect.needs_timestamps()
            || inspect.saves_anything()
            || flags.pipeline_cache.is_some()
            || flags.cpu_time
        {
            let why = "this sample runs without the harness, so it has no flags for \
                       looking into a frame, for timing it or for a pipeline cache";
            Command::new(name).error(ErrorKind::UnknownArgument, why).exit();
        }
        flags
    }

    fn parse_with<A: Args>(
        name: &'static str,
        adjust: impl FnOnce(Command) -> Command,
    ) -> (Self, A) {
        let command = Self::augment_args(A::augment_args(Command::new(name)));
        let matches = adjust(command).about(None::<&str>).get_matches();
        let both = Self::from_arg_matches(&matches)
            .and_then(|flags| Ok((flags, A::from_arg_matches(&matches)?)));
        both.unwrap_or_else(|error| error.exit())
    }

    /// Whether to run under the validation layer. RenderDoc takes its place.
    pub fn validation(&self) -> bool {
        !self.no_validation && self.inspect.capture.is_none()
    }

    /// How many frames to draw with no window.
    pub fn headless_frames(&self) -> u64 {
        self.frames.unwrap_or(HEADLESS_FRAMES)
    }

    /// Where a sample of this name saves its picture.
    pub fn output_path(&self, name: &str) -> PathBuf {
        self.output.clone().unwrap_or_else(|| format!("{name}.png").into())
    }

    /// Makes a device and a runtime, and prints the device's name.
    ///
    /// # Errors
    /// If there is no Vulkan, or the planning flags contradict each other.
    pub fn create_context(&self, display: Option<RawDisplayHandle>) -> Result<Context> {
        let desc = ContextDesc {
            validation: self.validation(),
            debug_utils: true,
            display,
            ..ContextDesc::default()
        };
        let context = Context::new(desc, self.settings()?)
            .context("can't start Vulkan; scripts/with-vulkan provides it")?;
        let has = context.capabilities();
        println!("device       {}, Vulkan 1.{}", has.name, vk::api_version_minor(has.api_version));
        Ok(context)
    }

    fn settings(&self) -> Result<Settings> {
        let options = self.planning.apply(Options::default())?;
        // The layer misjudges an event's layout transition while an earlier frame runs.
        let is_alone = options.split_barriers && self.validation();
        Ok(Settings {
            options,
            frames_in_flight: if is_alone { 1 } else { Settings::default().frames_in_flight },
            labels: if self.inspect.capture.is_some() { Labels::Barriers } else { Labels::Passes },
            timestamps: self.inspect.needs_timestamps(),
            audit: self.audit,
            reuse_threshold: Settings::default().reuse_threshold.filter(|_| !self.no_reuse),
            ..Settings::default()
        })
    }

    /// The swapchain for a window of this size.
    pub fn swapchain(&self, size: Extent) -> SwapchainDesc {
        let present_mode = match self.present_mode {
            PresentMode::Fifo => vk::PresentModeKHR::FIFO,
            PresentMode::FifoRelaxed => vk::PresentModeKHR::FIFO_RELAXED,
            PresentMode::Mailbox => vk::PresentModeKHR::MAILBOX,
            PresentMode::Immediate => vk::PresentModeKHR::IMMEDIATE,
        };
        let mut desc =
            SwapchainDesc { present_mode, images: self.images, ..SwapchainDesc::new(size) };
        if self.audit {
            desc.usage |= vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
        }
        desc
    }
}

fn parse_size(text: &str) -> Result<Extent, &'static str> {
    let side = |text: &str| text.parse().ok().filter(|side| (1..=16_384).contains(side));
    let size = text
        .split_once('x')
        .and_then(|(width, height)| Some(Extent::new(side(width)?, side(height)?)));
    size.ok_or("expected a width and a height from 1 to 16384, as in 1280x720")
}
