//! What errors, dumps and frame files call alike.

use crate::{Effect, Graph, Life, Role};

impl Role {
    /// What frame files and dumps call each access.
    pub(crate) const WORDS: [(&str, Self, Effect); 27] = [
        ("color_write", Self::Color, Effect::Overwrite),
        ("color_read_write", Self::Color, Effect::Update),
        ("depth_write", Self::Depth, Effect::Overwrite),
        ("depth_read_write", Self::Depth, Effect::Update),
        ("depth_read", Self::Depth, Effect::Read),
        ("resolve_write", Self::Resolve, Effect::Overwrite),
        ("pixel_read", Self::PixelRead, Effect::Read),
        ("sampled", Self::Sampled, Effect::Read),
        ("storage_read", Self::Storage, Effect::Read),
        ("storage_write", Self::Storage, Effect::Overwrite),
        ("storage_read_write", Self::Storage, Effect::Update),
        ("uniform", Self::Uniform, Effect::Read),
        ("vertex", Self::Vertex, Effect::Read),
        ("index", Self::Index, Effect::Read),
        ("indirect", Self::Indirect, Effect::Read),
        ("transfer_read", Self::Transfer, Effect::Read),
        ("transfer_write", Self::Transfer, Effect::Overwrite),
        ("transfer_update", Self::Transfer, Effect::Update),
        ("build_input", Self::BuildInput, Effect::Read),
        ("build_scratch", Self::BuildScratch, Effect::Overwrite),
        ("structure_build", Self::Structure, Effect::Overwrite),
        ("structure_update", Self::Structure, Effect::Update),
        ("structure_read", Self::Structure, Effect::Read),
        ("shader_table", Self::ShaderTable, Effect::Read),
        ("raw_read", Self::Raw, Effect::Read),
        ("raw_write", Self::Raw, Effect::Overwrite),
        ("raw_read_write", Self::Raw, Effect::Update),
    ];

    /// The nearest word for an access, and the effect that the word stands for.
    pub(crate) fn word(self, effect: Effect) -> (&'static str, Effect) {
        let rows = Self::WORDS.iter().filter(|row| row.1 == self);
        let row = rows.min_by_key(|row| row.2 != effect).expect("every role has a word");
        (row.0, row.2)
    }
}

/// By resource: whether it is an output, which is an import that brings no state into the frame.
pub(crate) fn outputs(graph: &Graph) -> Vec<bool> {
    let mut outputs: Vec<_> =
        graph.resources().iter().map(|resource| resource.life == Life::Imported).collect();
    graph.structure.entries.iter().for_each(|entry| outputs[entry.resource.index()] = false);
    outputs
}
