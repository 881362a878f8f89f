//! What the members of the history must hold, and how old they must be.

use framewright_vulkan::*;

use crate::oracle::Contents;
use crate::perform::{Declared, ScriptFrame};
use crate::script::{Origin, Roster};

#[derive(Clone, Copy)]
enum AnyHistory {
    Images(History<Image>),
    Buffers(History<Buffer>),
}

struct Member {
    contents: Contents,
    /// The count of the display frame that wrote it.
    written_in: Option<u64>,
}

pub struct Past {
    history: AnyHistory,
    roster: Roster,
    /// The current one, and then ever older ones.
    members: Vec<Member>,
}

fn describe<H: HistoryKind>(member: impl Into<HistoryDesc<H>>, roster: &Roster) -> HistoryDesc<H> {
    let desc = HistoryDesc::new(member).frames(roster.history_frames);
    roster.max_age.map_or(desc, |max_age| desc.max_age(max_age))
}

fn bring_in<H: HistoryKind>(frame: &mut ScriptFrame<'_>, history: History<H>, place: usize) -> H {
    match place {
        0 => frame.history(["previous", "current"], history).current,
        1 => frame.history(["previous", "current"], history).previous,
        _ => frame.older("older", history, place as u32),
    }
}

impl Past {
    pub fn new(runtime: &mut Runtime, roster: &Roster) -> Self {
        let shape = roster.history;
        let history = if shape.is_image() {
            AnyHistory::Images(runtime.create_history(describe(shape.image_desc(true), roster)))
        } else {
            AnyHistory::Buffers(runtime.create_history(describe(shape.buffer_desc(true), roster)))
        };
        let mut past = Self { history, roster: roster.clone(), members: Vec::new() };
        past.reset();
        past
    }

    pub fn handle(&self) -> Persistent {
        match self.history {
            AnyHistory::Images(history) => history.into(),
            AnyHistory::Buffers(history) => history.into(),
        }
    }

    pub fn declare(&self, frame: &mut ScriptFrame<'_>, place: usize) -> Declared {
        match self.history {
            AnyHistory::Images(history) => Declared::Image(bring_in(frame, history, place)),
            AnyHistory::Buffers(history) => Declared::Buffer(bring_in(frame, history, place)),
        }
    }

    pub fn contents(&mut self, place: usize) -> &mut Contents {
        &mut self.members[place].contents
    }

    /// The age of an item in the display frame `now`, if it is a member.
    pub fn age(&self, origin: Origin, now: u64) -> Option<Option<u64>> {
        let member = &self.members[origin.place_in_history()?];
        Some(member.written_in.map(|written_in| now - written_in))
    }

    pub fn reset(&mut self) {
        let blank =
            |_| Member { contents: Contents::blank(&self.roster.history), written_in: None };
        self.members = (0..=self.roster.history_frames).map(blank).collect();
    }

    /// For a frame that brings the history in.
    pub fn expire(&mut self, now: u64) {
        if let (Some(written_in), Some(max_age)) = (self.members[1].written_in, self.roster.max_age)
            && now - written_in > max_age
        {
            self.reset();
        }
    }

    /// For a frame that has lent the bytes of what is now the current member.
    pub fn lose_current(&mut self) {
        self.members[0] =
            Member { contents: Contents::blank(&self.roster.history), written_in: None };
    }

    /// For a frame that has written the current member.
    pub fn move_on(&mut self, now: u64) {
        self.members[0].written_in = Some(now);
        self.members.rotate_right(1);
    }
}
