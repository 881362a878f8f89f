//! Prints the public API that a rustdoc JSON file describes, one item a line.

use anyhow::{Context, Result};

fn main() -> Result<()> {
    let json = std::env::args().nth(1).context("name a rustdoc JSON file")?;
    let api = public_api::Builder::from_rustdoc_json(json)
        .omit_blanket_impls(true)
        .omit_auto_trait_impls(true)
        .omit_auto_derived_impls(true)
        .build()?;
    print!("{api}");
    Ok(())
}
