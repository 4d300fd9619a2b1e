//! Keeps, from one command to the next, the answers that are functions of object ids.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;

use borsh::{BorshDeserialize, BorshSerialize};

use crate::base::cache::{self, Digest};
use crate::base::scheduler::lock;
use crate::base::text::MIB;

/// The answers that were used longest ago are dropped to stay within this.
const MAX_BYTES: usize = 4 * MIB;
pub(super) const MAX_ANSWER: usize = MAX_BYTES / 16;
/// What an answer takes beside its own bytes.
const OVERHEAD: usize = 24;

#[derive(Debug)]
pub(super) struct Answers {
    file: PathBuf,
    kept: Mutex<Kept>,
}

#[derive(Debug, Default, BorshSerialize, BorshDeserialize)]
struct Kept {
    setup: Digest,
    /// Counts the times that the file was written.
    generation: u32,
    /// By question: the generation that last used the answer, and the answer.
    answers: BTreeMap<Digest, (u32, Vec<u8>)>,
    #[borsh(skip)]
    has_grown: bool,
}

impl Answers {
    /// With `afresh`, what the file holds is only replaced.
    pub fn open(file: PathBuf, setup: Digest, afresh: bool) -> Self {
        let old = (!afresh)
            .then(|| cache::load::<Kept>(&file))
            .flatten()
            .filter(|it| it.setup == setup);
        let mut kept = old.unwrap_or(Kept {
            setup,
            ..Kept::default()
        });
        kept.generation = kept.generation.wrapping_add(1);
        Self {
            file,
            kept: Mutex::new(kept),
        }
    }

    pub fn save(&self) {
        let kept = &mut *lock(&self.kept);
        if std::mem::take(&mut kept.has_grown) {
            kept.shrink_to(MAX_BYTES);
            cache::save(&self.file, kept);
        }
    }

    pub fn recall<T: BorshDeserialize>(&self, question: Digest) -> Option<T> {
        let kept = &mut *lock(&self.kept);
        let (used, answer) = kept.answers.get_mut(&question)?;
        *used = kept.generation;
        borsh::from_slice(answer).ok()
    }

    pub fn keep(&self, question: Digest, answer: &impl BorshSerialize) {
        if let Some(answer) = borsh::to_vec(answer)
            .ok()
            .filter(|it| it.len() < MAX_ANSWER)
        {
            let kept = &mut *lock(&self.kept);
            kept.answers.insert(question, (kept.generation, answer));
            kept.has_grown = true;
        }
    }
}

impl Kept {
    fn shrink_to(&mut self, mut room: usize) {
        let mut answers = Vec::from_iter(std::mem::take(&mut self.answers));
        answers.sort_by_key(|(_, (used, _))| std::cmp::Reverse(*used));
        let fits = |(_, (_, answer)): &(_, (_, Vec<u8>))| {
            room.checked_sub(answer.len() + OVERHEAD)
                .map(|rest| room = rest)
                .is_some()
        };
        self.answers = answers.into_iter().take_while(fits).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_answers_used_last_are_kept() {
        let answers = [5, 9, 1, 7].map(|used| ([used as u8; 16], (used, vec![0; 76])));
        let mut kept = Kept {
            answers: answers.into(),
            ..Kept::default()
        };
        kept.shrink_to(250);
        assert_eq!(Vec::from_iter(kept.answers.values().map(|it| it.0)), [7, 9]);
    }
}
