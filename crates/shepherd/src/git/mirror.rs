//! A scratch bare repository that fetches the recent commits of a few remote refs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use base64::Engine;
use tempfile::TempDir;

use super::Git;
use super::invocation::{Invocation, Reply};
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::object_id::{ObjectFormat, ObjectId};
use crate::base::refname::FullRef;

/// How many generations of commits are fetched, the tip included.
pub(crate) const DEPTH: usize = 256;

/// Where a token is taken from, in order. Git inherits none of these variables.
pub(crate) const TOKEN_VARIABLES: [&str; 2] = ["GITHUB_TOKEN", "GH_TOKEN"];

const ENV: [(&str, &str); 5] = [
    ("GIT_ALLOW_PROTOCOL", "file:http:https:ssh"),
    ("GIT_ASKPASS", ""),
    // A configured trace can write settings, and so the header, to a file.
    ("GIT_TRACE2", "0"),
    ("GIT_TRACE2_EVENT", "0"),
    ("GIT_TRACE2_PERF", "0"),
];

/// How this machine reaches servers. The rest of Git's variables are dropped, as everywhere.
const KEPT_ENV: [&str; 4] = [
    "GIT_SSH",
    "GIT_SSH_COMMAND",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
];

pub(crate) struct Origin {
    pub url: OsString,
    pub credential: Option<Credential>,
}

/// A token for one server. This type has no `Debug`, so that the token cannot reach a message.
pub(crate) struct Credential {
    server: String,
    token: String,
    encoded: String,
}

impl Credential {
    pub fn new(server: String, token: &str) -> Self {
        Self {
            server,
            token: token.to_owned(),
            encoded: base64::prelude::BASE64_STANDARD.encode(format!("x-access-token:{token}")),
        }
    }

    fn settings(&self, url: &str) -> [(String, String); 5] {
        let header = format!("http.{}.extraHeader", self.server);
        [
            // An empty value drops the headers that were configured before.
            (header.clone(), String::new()),
            (header, format!("Authorization: Basic {}", self.encoded)),
            // After a redirect, Git would send the header to the new server. The most specific
            // setting wins, so the user's own must be outdone at each level.
            ("http.followRedirects".into(), "false".into()),
            (
                format!("http.{}.followRedirects", self.server),
                "false".into(),
            ),
            (format!("http.{url}.followRedirects"), "false".into()),
        ]
    }

    fn redact(&self, text: &str) -> String {
        text.replace(&self.encoded, "***")
            .replace(&self.token, "***")
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Commit {
    pub tree: ObjectId,
    pub parents: Vec<ObjectId>,
}

pub(crate) struct Mirror {
    git: Git,
    origin: Origin,
    folder: TempDir,
}

type Tips = BTreeMap<FullRef, ObjectId>;

impl Mirror {
    pub fn create(git: &Git, origin: Origin, format: ObjectFormat) -> Result<Self> {
        let mirror = Self {
            git: git.clone(),
            origin,
            folder: fs::scratch_folder(Path::new(".git"))?,
        };
        let format = match format {
            ObjectFormat::Sha1 => "--object-format=sha1",
            ObjectFormat::Sha256 => "--object-format=sha256",
        };
        let init = mirror.command("init");
        init.args(["--bare", "--template=", format])
            .run()
            .map(|_| mirror)
    }

    /// What the remote says that these refs name. A ref that the remote lacks is left out.
    pub fn advertised(&self, names: &[&FullRef]) -> Result<Tips> {
        let list = self.command("ls-remote").arg("--refs");
        parse_tips(
            &self
                .contact(list, names.iter().map(|it| it.as_str()))?
                .success()?,
        )
    }

    /// Fetches these refs, and says what each ref named.
    pub fn fetch(&self, names: &[&FullRef]) -> Result<Tips> {
        let refspecs = names.iter().map(|name| format!("+{name}:{name}"));
        self.contact(self.fetching(), refspecs)?.success()?;
        let list = self.command("for-each-ref");
        parse_tips(&list.arg("--format=%(objectname)%09%(refname)").run()?)
    }

    /// Fetches a commit that no ref need name. `None` if the remote will not give the commit.
    pub fn fetch_commit(&self, id: ObjectId) -> Result<Option<Commit>> {
        let reply = self.contact(self.fetching(), [id.to_string()])?;
        (reply.code == Some(0)).then(|| self.commit(id)).transpose()
    }

    pub fn commit(&self, id: ObjectId) -> Result<Commit> {
        let show = self.command("rev-list").ids([id]);
        let show = show.args([
            "-1",
            "--no-commit-header",
            "--encoding=UTF-8",
            "--format=%H %T %P",
            "--",
        ]);
        let parse = |text: &str| text.split_whitespace().map(|it| it.parse().ok()).collect();
        match show.run()?.parse::<Vec<ObjectId>>(parse)?.as_slice() {
            [itself, tree, parents @ ..] if *itself == id => Ok(Commit {
                tree: *tree,
                parents: parents.to_vec(),
            }),
            _ => Err(Error::new(
                Code::InvalidValue,
                format!("{id} is not a commit"),
            )),
        }
    }

    /// Whether the fetched history has this commit.
    pub fn has(&self, id: ObjectId) -> Result<bool> {
        let all = self.command("rev-list").arg("--all").run()?;
        let id = id.to_string();
        all.parse(|text| Some(text.lines().any(|it| it == id)))
    }

    /// Whether the fetched history leads from `descendant` to `ancestor`.
    pub fn reaches(&self, descendant: ObjectId, ancestor: ObjectId) -> Result<bool> {
        let question = self.command("merge-base").arg("--is-ancestor");
        Ok(question.ids([ancestor, descendant]).ask(1)?.is_some())
    }

    fn command(&self, verb: &'static str) -> Invocation {
        let command = self.git.literal(self.folder.path(), verb);
        let command = command.without_env(&TOKEN_VARIABLES);
        let command = ENV.iter().fold(command, |it, (name, to)| it.env(name, to));
        command.env("GIT_DIR", self.folder.path())
    }

    fn fetching(&self) -> Invocation {
        self.command("fetch")
            .configs([("transfer.bundleURI", "false")])
            .args(["--quiet", "--no-tags", "--no-recurse-submodules"])
            .args(["--no-auto-maintenance", "--no-write-fetch-head"])
            // Commits are all that is read. A server without filters sends the files too.
            .args(["--filter=tree:0", &format!("--depth={DEPTH}")])
    }

    fn contact(
        &self,
        mut command: Invocation,
        words: impl IntoIterator<Item: AsRef<std::ffi::OsStr>>,
    ) -> Result<Reply> {
        let Origin { url, credential } = &self.origin;
        for name in KEPT_ENV {
            command = (self.git.context().variable(name).into_iter())
                .fold(command, |it, to| it.env(name, to));
        }
        let settings = credential.iter();
        let mut reply = command
            .configs([(format!("remote.{REMOTE}.url"), url)])
            .configs(settings.flat_map(|it| it.settings(&url.to_string_lossy())))
            .arg(REMOTE)
            .args(words)
            .reply()?;
        if let Some(credential) = credential {
            reply.stderr = credential.redact(&reply.stderr);
        }
        let says = |text| reply.stderr.contains(text);
        let cause = match (says("could not read Username"), credential) {
            (true, Some(_)) => "the server did not accept the token",
            (true, None) => {
                "the server wants a login; set GITHUB_TOKEN, which goes to GITHUB_SERVER_URL alone if that is set"
            }
            (false, Some(_)) if says("returned error: 30") => {
                "the server redirects, and the token does not follow; give the new URL"
            }
            _ => return Ok(reply),
        };
        Err(Error::new(Code::GitFailed, cause))
    }
}

/// A filtered fetch needs a named remote. No user's settings will have this name.
const REMOTE: &str = "shepherd-candidate";

fn parse_tips(reply: &Reply) -> Result<Tips> {
    let parse = |line: &str| {
        let (id, name) = line.split_once('\t')?;
        name.parse().ok().zip(id.parse().ok())
    };
    match reply.stdout.is_empty() {
        true => Ok(Tips::new()),
        false => reply.parse(|text| text.lines().map(parse).collect()),
    }
}
