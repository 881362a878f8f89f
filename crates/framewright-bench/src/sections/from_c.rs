//! A frame that is declared anew through the C interface, beside the same frame from Rust.

use anyhow::{Result, ensure};

use crate::Bench;
use crate::contenders::framewright::{Between, Framewright};
use crate::contenders::through_c::ThroughC;
use crate::gpu::unlabelled;
use crate::measure::{Contender, finish, in_turns, ratio};
use crate::table::{Table, factor, figure};
use crate::workload::{Workload, one_queue};

pub fn run(bench: &Bench) -> Result<()> {
    let heads = ["Frame", "From Rust", "From C", "C / Rust", "Allocations from C"];
    let mut table = Table::new("Declared anew through the C interface: CPU µs a frame", heads);
    for workload in bench.chosen(Workload::standard(bench.seed)?) {
        let (settings, workloads) = (unlabelled(one_queue()), std::slice::from_ref(&workload));
        let mut in_rust = Framewright::new(&bench.gpu, settings, Between::Declare, workloads)?;
        let mut in_c = ThroughC::new(&bench.gpu, &workload)?;
        for contender in [&mut in_rust as &mut dyn Contender, &mut in_c] {
            contender.submit()?;
            finish(contender)?;
        }
        let barriers = in_rust.engine.runtime.counters().barriers;
        ensure!(in_c.barriers()? == barriers, "{} is another frame in C", workload.name);

        let costs = in_turns(&mut [Box::new(in_rust), Box::new(in_c)], bench.args.samples)?;
        let (rust, c) = (&costs[0], &costs[1]);
        let ratio = ratio(&c.turns, &rust.turns);
        let verdict = factor(ratio);
        table.row(
            &workload.name,
            [figure(rust.micros), figure(c.micros), verdict, figure(c.allocations)],
        );
    }
    table.print();
    Ok(())
}
