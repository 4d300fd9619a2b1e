//! Reads the content of committed files.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read};

use super::entry::parse_path;
use super::invocation::{Invocation, broken};
use super::{Object, Repository, Store};
use crate::base::error::Result;
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;

impl Store {
    /// Fails unless the store has every file of `commit`, or a partial clone's remote has promised
    /// the file.
    pub fn check_complete(&self, commit: ObjectId) -> Result<()> {
        let walk = self.query("rev-list").args([
            "--objects",
            "--no-walk",
            "--quiet",
            "--missing=allow-promisor",
        ]);
        walk.ids([commit]).arg("--").run().map(drop)
    }

    /// The content of a file of at most 1 MiB in `commit`, if there is one at `path`.
    pub fn file_in(&self, commit: ObjectId, path: &str) -> Result<Option<Vec<u8>>> {
        let read = |object: Object| {
            Ok(self
                .query("cat-file")
                .arg("blob")
                .ids([object.id])
                .run()?
                .stdout)
        };
        self.object_in(commit, path)?.map(read).transpose()
    }

    /// Hands `see` the content of each blob in turn, or `None` for one of more than `limit` bytes.
    pub fn read_blobs(
        &self,
        ids: &[ObjectId],
        limit: usize,
        mut see: impl FnMut(Option<Vec<u8>>),
    ) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let batch = self
            .query_by_ids("cat-file")
            .args(["--batch=%(objectsize)", "--buffer"]);
        stream(batch.lines(ids.iter().map(ObjectId::to_string)), |output| {
            let mut output = BufReader::new(output);
            for id in ids {
                let mut size = String::new();
                output.read_line(&mut size)?;
                let lacking = |_| std::io::Error::other(format!("this clone lacks the blob {id}"));
                let size: usize = size.trim_end().parse().map_err(lacking)?;
                let mut content = vec![0; if size > limit { 0 } else { size }];
                output.read_exact(&mut content)?;
                let rest = (size - content.len()) as u64 + 1;
                std::io::copy(&mut (&mut output).take(rest), &mut std::io::sink())?;
                see((size <= limit).then_some(content));
            }
            Ok(())
        })
    }

    pub fn read_blob<T>(
        &self,
        id: ObjectId,
        read: impl FnOnce(&mut dyn Read) -> std::io::Result<T>,
    ) -> Result<T> {
        stream(self.query("cat-file").arg("blob").ids([id]), read)
    }
}

impl Repository {
    /// Tracked paths with a filter that might drop part of a file. The LFS filter keeps the whole
    /// file.
    pub fn filtered_paths(&self) -> Result<BTreeSet<GitPath>> {
        let others = [
            ":(exclude,attr:!filter)",
            ":(exclude,attr:-filter)",
            ":(exclude,attr:filter=lfs)",
        ];
        self.ls_files()
            .arg("--")
            .args(others)
            .list(parse_path)?
            .collect()
    }

    /// Reads what a checkout of this blob at `path` would write.
    pub fn read_checked_out<T>(
        &self,
        id: ObjectId,
        path: &GitPath,
        read: impl FnOnce(&mut dyn Read) -> std::io::Result<T>,
    ) -> Result<T> {
        let convert = self
            .literal("cat-file")
            .args(["--filters", "--path"])
            .arg(path);
        stream(convert.ids([id]), read)
    }
}

fn stream<T>(
    command: Invocation,
    read: impl FnOnce(&mut dyn Read) -> std::io::Result<T>,
) -> Result<T> {
    let mut running = command.start()?;
    let result = read(&mut running)
        .and_then(|it| std::io::copy(&mut running, &mut std::io::sink()).map(|_| it));
    let result = result.map_err(|error| broken(running.verb, error))?;
    running.finish()?.success().map(|_| result)
}
