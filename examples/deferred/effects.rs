//! What the flags and the overlay can change.

use std::ops::RangeInclusive;

use clap::ArgAction::SetFalse;

pub const RESOLUTIONS: RangeInclusive<f32> = 0.25..=1.0;

#[derive(clap::Args)]
pub struct Effects {
    /// Turn the sun's shadows off
    #[arg(long = "no-shadows", action = SetFalse)]
    pub shadows: bool,
    /// Turn ambient occlusion off
    #[arg(long = "no-ssao", action = SetFalse)]
    pub ssao: bool,
    /// Reflect only the sky
    #[arg(long = "no-reflections", action = SetFalse)]
    pub reflections: bool,
    /// Turn temporal anti-aliasing off
    #[arg(long = "no-taa", action = SetFalse)]
    pub taa: bool,
    /// Turn bloom off
    #[arg(long = "no-bloom", action = SetFalse)]
    pub bloom: bool,
    /// Show the G-buffer, as the D key does
    #[arg(long)]
    pub debug_view: bool,
    /// The share of the width and the height that is rendered, from 0.25 to 1
    #[arg(long, default_value_t = 1.0, value_parser = parse_resolution)]
    pub resolution: f32,
}

fn parse_resolution(text: &str) -> Result<f32, &'static str> {
    text.parse()
        .ok()
        .filter(|share| RESOLUTIONS.contains(share))
        .ok_or("expected a number from 0.25 to 1")
}
