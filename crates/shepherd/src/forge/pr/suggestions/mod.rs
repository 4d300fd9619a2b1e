//! `pr suggestions`: the reviewers' suggestions as one verified patch, or nothing.

mod choice;
pub(crate) mod fence;
mod patch;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::model::PullRequest;
use super::rewriting::{self, Pair};
use super::{GitHub, Reference};
use crate::base::error::{Code, Error, Result};
use crate::base::object_id::ObjectId;
use crate::base::refname::FullRef;
use crate::base::text::{MIB, first_few};
use crate::git::{Ancestry, Repository, advice};
use crate::inspect::{self, Baseline};
use crate::lane::project::Project;
use choice::Suggestion;

const MAX_FILE: usize = 100 * MIB;

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Report {
    schema: &'static str,
    pub ok: bool,
    #[serde(flatten)]
    reference: Reference,
    head: ObjectId,
    /// Where the patch has to be applied.
    pub worktree: PathBuf,
    /// Empty unless all of it is verified.
    #[serde(serialize_with = "as_text")]
    #[schemars(with = "Option<String>")]
    pub patch: Vec<u8>,
    /// The threads in the patch, in its order.
    pub threads: Vec<String>,
    /// Who made each of those suggestions.
    pub authors: Vec<String>,
    pub warnings: Vec<Remark>,
    pub skipped: Vec<Remark>,
    pub failures: Vec<Remark>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Remark {
    pub thread: String,
    pub reason: String,
}

/// One file's part of the patch.
struct Part {
    threads: Vec<String>,
    authors: Vec<String>,
    patch: Vec<u8>,
}

/// With no thread `wanted`, takes all that can give a patch.
pub(crate) fn build(
    github: &GitHub,
    reference: &Reference,
    wanted: &[String],
    here: &Path,
) -> Result<Report> {
    let project = Project::open(github.context(), here)?;
    let repo = project.open_lane(project.current()?)?;
    let pull = PullRequest::fetch(github, reference)?;
    let (head, start) = (pull.summary.head_ref_oid, Baseline::take(&repo)?);
    require_clean_descendant(&repo, &start, reference, head)?;

    let mut report = Report {
        schema: "shepherd.pr-suggestions.v1",
        ok: false,
        reference: reference.clone(),
        head,
        worktree: repo.top().to_owned(),
        patch: Vec::new(),
        threads: Vec::new(),
        authors: Vec::new(),
        warnings: Vec::new(),
        skipped: Vec::new(),
        failures: Vec::new(),
    };
    let mut by_file: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for suggestion in choice::suggestions(&pull, wanted, &mut report) {
        by_file.entry(suggestion.path).or_default().push(suggestion);
    }
    let mut parts = Vec::new();
    for (path, suggestions) in by_file {
        match content_at(&repo, head, path)? {
            Ok(content) => {
                let local = start.head.commit().filter(|it| *it != head);
                let now = local.map(|it| content_at(&repo, it, path)).transpose()?;
                let now = now.and_then(Result::ok);
                parts.extend(report.part_for(path, &content, now.as_deref(), suggestions));
            }
            Err(fault) => suggestions
                .iter()
                .for_each(|it| report.fail(it.thread, format!("{path:?} {fault}"))),
        }
    }
    if report.failures.is_empty() && !parts.is_empty() {
        report.verify(&repo, parts)?;
        start.check_unchanged(&repo)?;
    }
    Ok(report)
}

fn require_clean_descendant(
    repo: &Repository,
    start: &Baseline,
    reference: &Reference,
    head: ObjectId,
) -> Result<()> {
    if repo.find_commit(&head.to_string())?.is_none() {
        let remote = remote_for(repo, reference)?;
        let message =
            format!("this clone lacks {head}, the head of {reference}; fetch it, and check it out");
        let fetch = advice::fetch(
            repo.top(),
            &remote,
            FullRef::pull_head(reference.number.into()).as_str(),
        );
        return Err(Error::new(Code::HeadMismatch, message).try_running(fetch));
    }
    let ancestry = start
        .head
        .commit()
        .map(|local| repo.ancestry(head, local))
        .transpose()?;
    if ancestry != Some(Ancestry::Proven) {
        let message = format!(
            "HEAD is not known to descend from {head}, the head of {reference}; run this in its lane, or merge it"
        );
        return Err(Error::new(Code::HeadMismatch, message)
            .at(repo.top())
            .try_running(advice::show_recent(repo.top(), head)));
    }
    let verdict = inspect::inspect(repo, start);
    match verdict.objections(repo.top()).into_iter().next() {
        Some(problem) => Err(Error {
            message: format!(
                "{}; a patch can be verified only in a clean lane, so save it outside",
                problem.message
            ),
            ..problem
        }),
        None => Ok(()),
    }
}

/// The user's remote for the repository, which has their way of logging in, or else its address.
fn remote_for(repo: &Repository, reference: &Reference) -> Result<String> {
    let path = format!("/{}/{}", reference.repo.owner, reference.repo.name);
    let is_it = |url: &str| {
        let url = url.to_lowercase().replace(':', "/");
        url.trim_end_matches('/')
            .trim_end_matches(".git")
            .ends_with(&path.to_lowercase())
    };
    let known = repo.remotes()?.into_iter().find(|(_, url)| is_it(url));
    let host = reference
        .repo
        .host
        .clone()
        .or_else(|| repo.context().variable_text("GH_HOST"));
    Ok(known.map_or_else(
        || {
            format!(
                "https://{}{path}.git",
                host.as_deref().unwrap_or("github.com")
            )
        },
        |(name, _)| name,
    ))
}

/// The inner error completes "the path …".
fn content_at(
    repo: &Repository,
    head: ObjectId,
    path: &str,
) -> Result<Result<Vec<u8>, &'static str>> {
    let is_odd = |part: &str| {
        matches!(part, "" | "." | "..") || part.eq_ignore_ascii_case(".git") || part.contains('\0')
    };
    if path.split('/').any(is_odd) {
        return Ok(Err("is not a path inside the tree"));
    }
    let Some(object) = repo.object_in(head, path)?.filter(|it| it.mode.is_file()) else {
        return Ok(Err("is not a regular file at the pull request's head"));
    };
    let mut content = Vec::new();
    let size = repo.read_blob(object.id, |blob| {
        let kept = blob.take(MAX_FILE as u64).read_to_end(&mut content)?;
        Ok(kept as u64 + std::io::copy(blob, &mut std::io::sink())?)
    })?;
    Ok(match content {
        _ if size > MAX_FILE as u64 => Err("is larger than 100 MiB"),
        _ if content.contains(&0) => Err("is a binary file"),
        _ => Ok(content),
    })
}

impl Report {
    fn fail(&mut self, thread: &str, reason: impl Into<String>) {
        self.failures.push(Remark {
            thread: thread.to_owned(),
            reason: reason.into(),
        });
    }

    fn skip(&mut self, thread: &str, reason: impl Into<String>) {
        self.skipped.push(Remark {
            thread: thread.to_owned(),
            reason: reason.into(),
        });
    }

    /// `now` is the lane's version of `content`, if the lane has moved on.
    fn part_for(
        &mut self,
        path: &str,
        content: &[u8],
        now: Option<&[u8]>,
        mut suggestions: Vec<Suggestion<'_>>,
    ) -> Option<Part> {
        suggestions.sort_by_key(|it| it.edit.lines.start);
        let lines = patch::lines_of(content);
        let mut taken: Vec<Suggestion<'_>> = Vec::new();
        for suggestion in suggestions {
            let (thread, edit) = (suggestion.thread, &suggestion.edit);
            let Some(old) = lines.get(edit.lines.clone()).map(<[_]>::concat) else {
                self.fail(
                    thread,
                    format!(
                        "it ends at line {}, and {path:?} has {}",
                        edit.lines.end,
                        lines.len()
                    ),
                );
                continue;
            };
            let alone = patch::Edit {
                lines: 0..edit.lines.len(),
                replacement: edit.replacement.clone(),
            };
            let pair = rewriting::worst_pair(&edit.replacement.join("\n"), content);
            let caution = |pair: &Pair| {
                format!(
                    "it has {}, which is also how gh rewrites a control character",
                    pair.text
                )
            };
            if let Some(pair) = pair.as_ref().filter(|it| it.is_doubtful) {
                self.fail(thread, caution(pair) + "; make this change by hand");
            } else if let Some(twin) = taken.last().filter(|it| it.edit == *edit) {
                self.skip(thread, format!("it is the same as {}", twin.thread));
            } else if patch::edited(&old, [&alone]) == old {
                self.skip(thread, "it changes nothing");
            } else if let Some(earlier) = taken
                .last()
                .filter(|it| it.edit.lines.end > edit.lines.start)
            {
                self.fail(
                    thread,
                    format!("it overlaps {}; choose one with --thread", earlier.thread),
                );
            } else {
                let reason = pair.map(|it| caution(&it) + "; it is taken as written");
                self.warnings.extend(reason.map(|reason| Remark {
                    thread: thread.to_owned(),
                    reason,
                }));
                taken.push(suggestion);
            }
        }
        let after = patch::edited(content, taken.iter().map(|it| &it.edit));
        if now.is_some_and(|now| patch::could_slip(content, &after, now)) {
            let reason = format!(
                "the lane has changed {path:?}, whose lines repeat, so the patch could land in the wrong place"
            );
            taken.drain(..).for_each(|it| self.fail(it.thread, &reason));
        }
        (after != content).then(|| Part {
            authors: taken.iter().map(|it| it.author.to_owned()).collect(),
            threads: taken.iter().map(|it| it.thread.to_owned()).collect(),
            patch: patch::between(path, content, &after),
        })
    }

    fn verify(&mut self, repo: &Repository, parts: Vec<Part>) -> Result<()> {
        let whole: Vec<u8> = parts.iter().flat_map(|it| &it.patch).copied().collect();
        let Some(complaint) = repo.objection_to_patch(&whole)? else {
            (self.ok, self.patch) = (true, whole);
            let credits = parts
                .into_iter()
                .flat_map(|it| std::iter::zip(it.threads, it.authors));
            (self.threads, self.authors) = credits.unzip();
            return Ok(());
        };
        for part in &parts {
            if let Some(complaint) = repo.objection_to_patch(&part.patch)? {
                part.threads.iter().for_each(|thread| {
                    self.fail(
                        thread,
                        format!("the patch for its file does not fit this lane: {complaint}"),
                    )
                });
            }
        }
        if self.failures.is_empty() {
            self.fail(
                &first_few(parts.iter().flat_map(|it| &it.threads)),
                complaint,
            );
        }
        Ok(())
    }
}

fn as_text<S: serde::Serializer>(patch: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    let text = str::from_utf8(patch)
        .map_err(|_| serde::ser::Error::custom("the patch is not UTF-8; leave out --json"))?;
    Some(text).filter(|it| !it.is_empty()).serialize(serializer)
}
