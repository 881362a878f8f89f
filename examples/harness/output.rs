//! What every sample prints and saves.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use framewright_vulkan::bootstrap::Messages;
use framewright_vulkan::framewright_core::{Graph, Plan};
use framewright_vulkan::{AuditReport, Counters, Runtime};

pub(crate) fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    std::fs::write(path, contents).with_context(|| format!("can't write {}", path.display()))?;
    println!("wrote        {}", path.display());
    Ok(())
}

/// Prints a frame's passes, barriers and memory, and the runtime's totals.
pub fn print_summary(graph: &Graph, plan: &Plan, runtime: &Runtime) {
    let (stats, culled) =
        (&plan.stats, plan.culled().map(|pass| graph.pass_name(pass)).collect::<Vec<_>>());
    let names = if culled.is_empty() { String::new() } else { format!(": {}", culled.join(", ")) };
    println!("passes       {} live, {} culled{names}", plan.order().count(), culled.len());
    println!(
        "barriers     {}, calls {}, submissions {}",
        stats.barriers,
        stats.barrier_calls,
        plan.batches.len()
    );

    let Counters { frames, cache_misses, objects_created, heap_bytes, .. } = runtime.counters();
    let saved = stats.unaliased_bytes.saturating_sub(stats.heap_bytes);
    let percent = 100.0 * saved as f64 / stats.unaliased_bytes.max(1) as f64;
    let [heap, peak, unaliased, saved, allocated] =
        [stats.heap_bytes, stats.peak_live_bytes, stats.unaliased_bytes, saved, heap_bytes]
            .map(|bytes| format!("{:.2} MiB", bytes as f64 / f64::from(1 << 20)));
    println!(
        "memory       {heap} heap, {peak} peak live, {unaliased} unaliased: \
         {saved} saved ({percent:.0}%)"
    );
    println!(
        "runtime      graphs run {frames}, plans compiled {cache_misses}, \
         objects made {objects_created}, {allocated} allocated"
    );
    let Counters { passes_reused, kept_command_buffers, .. } = runtime.counters();
    println!("reuse        passes {passes_reused}, command buffers {kept_command_buffers}");
}

/// Prints what the audit has found, if it is on. Call it once the device is idle.
///
/// # Errors
/// If there is any finding.
pub fn conclude_audit(runtime: &mut Runtime) -> Result<()> {
    if !runtime.settings.audit {
        return Ok(());
    }
    let AuditReport { frames, findings, unwatched, .. } = runtime.audit_report()?;
    println!("audit        frames {frames}, findings {}", findings.len());
    for resource in unwatched {
        println!("unwatched    {resource}");
    }
    for finding in &findings {
        eprintln!("{finding}\n");
    }
    ensure!(findings.is_empty(), "some passes do not do what they declare");
    Ok(())
}

/// Prints what the validation layer has said. Call it once the device is gone.
///
/// # Errors
/// If `outcome` is one, or there is any message.
pub fn conclude(outcome: Result<()>, messages: &Messages, validated: bool) -> Result<()> {
    let messages = messages.take();
    messages.iter().for_each(|message| eprintln!("{message}\n"));
    outcome?;
    ensure!(messages.is_empty(), "the validation layer had {} messages", messages.len());
    println!("validation   {}", if validated { "no messages" } else { "off" });
    Ok(())
}
