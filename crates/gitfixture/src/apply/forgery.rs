//! Damage to Git's own files, of kinds that no Git command produces on request.

use std::fs;

use sha1::{Digest, Sha1};
use sha2::Sha256;

use super::files;
use crate::{Fixture, Hash};

impl Fixture {
    /// Rewrites the entry's id in place, which Git would never do without invalidating the cache.
    pub(super) fn stale_cache_tree(&self, path: &str, text: &str) {
        self.git(["read-tree", "HEAD"]);
        self.git(["update-index", "-q", "--refresh"]);
        let old = self.raw_id(&format!("HEAD:{path}"));
        files::write(&self.path(path), text.as_ref(), false);
        let new = self.raw_id(&self.git(["hash-object", "-w", path]));

        let index_path = self.path("{git_dir}/index");
        let mut index = fs::read(&index_path).unwrap();
        index.truncate(index.len() - old.len());
        // An entry ends in its size, its id, the length of its name and that name.
        let entry_end = [
            &old,
            &(path.len() as u16).to_be_bytes()[..],
            path.as_bytes(),
        ]
        .concat();
        let at = position(&index, &entry_end);
        index[at - 4..at].copy_from_slice(&(text.len() as u32).to_be_bytes());
        index[at..at + new.len()].copy_from_slice(&new);
        let checksum = match self.variant.hash {
            Hash::Sha1 => Sha1::digest(&index).to_vec(),
            Hash::Sha256 => Sha256::digest(&index).to_vec(),
        };
        fs::write(index_path, [index, checksum].concat()).unwrap();
    }

    pub(super) fn forge_commit_graph(&self) {
        self.orphan_head();
        let (orphan, base) = (self.raw_id("HEAD"), self.raw_id(self.base()));
        // Git parses the tip from its object, so the forged commit has to lie below it.
        self.commit_index();
        self.git([
            "-c",
            "commitGraph.generationVersion=1",
            "commit-graph",
            "write",
            "--reachable",
        ]);

        let path = self.path("{common_dir}/objects/info/commit-graph");
        let mut graph = fs::read(&path).unwrap();
        let chunk = |name: &[u8]| {
            let offset = &graph[position(&graph, name) + 4..][..8];
            u64::from_be_bytes(offset.try_into().unwrap()) as usize
        };
        let (ids, commits) = (chunk(b"OIDL"), chunk(b"CDAT"));
        let rank = |id: &[u8]| position(&graph[ids..], id) / id.len();
        // A commit's record is its tree id, the ranks of two parents, and eight bytes of dates.
        let first_parent = commits + rank(&orphan) * (orphan.len() + 16) + orphan.len();
        let forged = (rank(&base) as u32).to_be_bytes();
        graph[first_parent..first_parent + 4].copy_from_slice(&forged);
        files::clear(&path);
        fs::write(path, graph).unwrap();
    }

    pub(super) fn promisor(&self) {
        let remote = self.sandbox.path("repos/promisor.git");
        let clone = ["clone", "-q", "--bare", "--no-local", "--template=", "."];
        self.git(clone.into_iter().chain(remote.to_str()));
        self.git_in(&remote, ["config", "uploadpack.allowFilter", "true"]);
        self.git(["config", "core.repositoryFormatVersion", "1"]);
        self.git([
            "config",
            "remote.lazy.url",
            &format!("file://{}", remote.display()),
        ]);
        self.git(["config", "remote.lazy.promisor", "true"]);
    }

    pub(super) fn drop_object(&self, rev: &str) {
        let id = self.git(["rev-parse", rev]);
        let (folder, name) = id.split_at(2);
        fs::remove_file(self.path(&format!("{{common_dir}}/objects/{folder}/{name}"))).unwrap();
    }

    fn raw_id(&self, rev: &str) -> Vec<u8> {
        const_hex::decode(self.git(["rev-parse", rev])).unwrap()
    }
}

fn position(haystack: &[u8], needle: &[u8]) -> usize {
    let mut windows = haystack.windows(needle.len());
    windows
        .position(|window| window == needle)
        .expect("bytes to forge")
}
