//! A store that does not ask Git the same question about the same objects twice.

use std::path::PathBuf;
use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};

use super::Store;
use super::answers::Answers;
use super::invocation::Invocation;
use crate::base::cache;
use crate::base::error::Result;

impl Store {
    /// The same store, with the answers in `file`. With `afresh`, it only replaces them.
    pub fn remembering(&self, file: PathBuf, afresh: bool) -> Self {
        let mut store = self.clone();
        store.answers = self
            .shared_setup()
            .map(|setup| Arc::new(Answers::open(file, setup, afresh)));
        store
    }

    /// `question` must hold all that the answer depends on, apart from Git's setup. An error is
    /// never kept.
    pub fn remembered<T: BorshSerialize + BorshDeserialize>(
        &self,
        question: impl BorshSerialize,
        ask: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.recall(&question)
            .map_or_else(|| ask().inspect(|it| self.keep(&question, it)), Ok)
    }

    pub fn recall<T: BorshDeserialize>(&self, question: &impl BorshSerialize) -> Option<T> {
        self.answers.as_ref()?.recall(cache::digest(question))
    }

    pub fn keep(&self, question: &impl BorshSerialize, answer: &impl BorshSerialize) {
        self.answers
            .iter()
            .for_each(|it| it.keep(cache::digest(question), answer));
    }

    /// A query that names objects by their full ids, and no ref, so that its answer can be kept.
    pub(super) fn query_by_ids(&self, verb: &'static str) -> Invocation {
        self.query(verb).remembered_in(self.answers.clone())
    }

    pub fn save_answers(&self) {
        self.answers.iter().for_each(|it| it.save());
    }
}
