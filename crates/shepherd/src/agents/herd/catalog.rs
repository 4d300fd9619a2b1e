//! Finds agent definitions, and remembers which of a project's the user has approved.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::address::Address;
use super::definition::Definition;
use super::member::herd_command;
use crate::base::bundled::{Page, ROLES};
use crate::base::context::Context;
use crate::base::error::{Code, Error, Problems, Result};
use crate::base::fs;
use crate::base::home::{self};
use crate::base::host::Host;
use crate::base::text::{display_path, first_few, letters};
use crate::lane::project::Project;
use crate::lane::settings::{AgentScope, HerdSettings};

const SHARED_FOLDER: &str = ".agents/agents";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Origin {
    User,
    Project,
    Bundled,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "AgentDefinition")]
pub(crate) struct Entry {
    #[serde(flatten)]
    pub definition: Definition,
    pub scope: Origin,
    pub file: String,
    pub approved: bool,
    pub digest: String,
    /// The bytes that were parsed, and that an approval is for.
    #[serde(skip)]
    pub content: Vec<u8>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Catalog {
    /// One for each name: the one that `spawn` would use.
    pub agents: Vec<Entry>,
    /// The files that cannot be used, and why.
    pub diagnostics: Vec<Error>,
    /// Names that a broken or ambiguous file lays claim to. Nothing of lower rank can take them.
    #[serde(skip)]
    spoilt: Vec<(String, Error)>,
    #[serde(skip)]
    approvals: PathBuf,
    #[serde(skip)]
    repository: PathBuf,
    #[serde(skip)]
    searched: Vec<PathBuf>,
}

impl Catalog {
    /// `scope` replaces the one in the settings.
    pub fn discover(context: &Context, here: &Path, scope: Option<AgentScope>) -> Result<Self> {
        let home = context.home()?;
        let project = Project::open(context, here).ok();
        let repository = project.as_ref().map(Project::repository);
        let top = project
            .as_ref()
            .and_then(|it| it.around(&it.here))
            .map_or(here, |lane| lane.path());
        let scope = scope.unwrap_or(HerdSettings::load(&home, repository)?.agent_scope);

        let users = [
            Some(home.path().join("agents")),
            context.user_folder().map(|it| it.join(SHARED_FOLDER)),
        ];
        let users = users.into_iter().flatten().map(|it| (Origin::User, it));
        let mut catalog = Self {
            agents: Vec::new(),
            diagnostics: Vec::new(),
            spoilt: Vec::new(),
            approvals: home.path().join("approvals/v1"),
            repository: repository.unwrap_or(here).to_owned(),
            searched: Vec::new(),
        };
        for (origin, folder) in users.chain([(Origin::Project, top.join(SHARED_FOLDER))]) {
            let is_wanted = !matches!(
                (scope, origin),
                (AgentScope::User, Origin::Project) | (AgentScope::Project, Origin::User)
            );
            if is_wanted && !catalog.searched.contains(&folder) {
                catalog.add_folder(&folder, origin);
                catalog.searched.push(folder);
            }
        }
        let host = Host::at_hand(context);
        let bundled = |Page { name, text }| {
            let label = format!("{name} (bundled)");
            catalog.entry(text.into(), label.as_ref(), Origin::Bundled, Some(host))
        };
        let roles = ROLES.map(bundled).into_iter().collect::<Result<_>>()?;
        catalog.add_unclaimed(roles);
        catalog
            .agents
            .sort_by_key(|it| it.definition.name.to_lowercase());
        Ok(catalog)
    }

    fn add_folder(&mut self, folder: &Path, origin: Origin) {
        let mut problems = Problems::default();
        let mut found: Vec<Entry> = Vec::new();
        let mut spoilt = Vec::new();
        for path in problems
            .note(fs::children(folder))
            .into_iter()
            .flatten()
            .filter(|it| is_definition(it))
        {
            match self.read(&path, origin) {
                Ok(entry) => match found.iter().find(|it| it.is_called(&entry.definition.name)) {
                    Some(twin) => {
                        let message = format!("has the same name as {}; rename one", twin.file);
                        spoilt.push((
                            entry.definition.name,
                            Error::new(Code::InvalidFile, message).at(&path),
                        ));
                    }
                    None => found.push(entry),
                },
                Err(problem) => spoilt.push((claimed_name(&path), problem)),
            }
        }
        self.diagnostics.extend(
            problems
                .0
                .into_iter()
                .chain(spoilt.iter().map(|(_, it)| it.clone())),
        );
        self.spoilt.extend(spoilt);
        self.add_unclaimed(found);
    }

    fn add_unclaimed(&mut self, mut found: Vec<Entry>) {
        found.retain(|entry| {
            let taken = self.agents.iter().map(|it| &it.definition.name);
            !taken
                .chain(self.spoilt.iter().map(|(name, _)| name))
                .any(|name| entry.is_called(name))
        });
        self.agents.extend(found);
    }

    fn read(&self, path: &Path, origin: Origin) -> Result<Entry> {
        let content = fs::read_small(path)?
            .ok_or_else(|| Error::new(Code::InvalidFile, "is a symlink to nothing").at(path))?;
        self.entry(content, path, origin, None)
    }

    fn entry(
        &self,
        content: Vec<u8>,
        path: &Path,
        origin: Origin,
        host: Option<Host>,
    ) -> Result<Entry> {
        Ok(Entry {
            definition: Definition::parse(&content, path, host)?,
            scope: origin,
            file: display_path(path),
            approved: origin != Origin::Project || fs::exists(&self.approval(&content))?,
            digest: const_hex::encode(&Sha256::digest(&content)[..8]),
            content,
        })
    }

    /// An approval holds for one repository, since in another the same content would run other
    /// scripts.
    fn approval(&self, content: &[u8]) -> PathBuf {
        let hash = Sha256::new()
            .chain_update(self.repository.as_os_str().as_bytes())
            .chain_update([0])
            .chain_update(content);
        self.approvals.join(const_hex::encode(hash.finalize()))
    }

    fn find(&self, name: &str) -> Result<&Entry> {
        if let Some(entry) = self.agents.iter().find(|it| it.is_called(name)) {
            return Ok(entry);
        }
        if let Some((_, problem)) = self
            .spoilt
            .iter()
            .find(|(it, _)| it.to_lowercase() == name.trim().to_lowercase())
        {
            return Err(problem.clone());
        }
        let folders = first_few(self.searched.iter().map(|it| display_path(it)));
        let message = format!("no agent definition in {folders} has the name {name:?}");
        Err(Error::new(Code::NoSuchAgent, message).try_running(herd_command("agents")))
    }

    /// The definition called `name`, if approved.
    pub fn runnable(&self, name: &str) -> Result<&Definition> {
        let entry = self.find(name)?;
        if entry.approved {
            return Ok(&entry.definition);
        }
        let message = "comes with the project, and the user has not approved this content; ask the user to read it and approve it";
        let approve =
            herd_command("approve").args(["--digest", &entry.digest, "--", &entry.definition.name]);
        Err(Error::new(Code::NotApproved, message)
            .at(&entry.file)
            .try_running(approve))
    }

    pub fn approve(
        context: &Context,
        by: &Address,
        here: &Path,
        name: &str,
        digest: Option<&str>,
    ) -> Result<Entry> {
        by.require_parent("have a definition approved")?;
        let catalog = Self::discover(context, here, Some(AgentScope::Project))?;
        let entry = catalog.find(name)?;
        if digest.is_some_and(|it| it != entry.digest) {
            let message = format!(
                "has changed, and now has the digest {}; read it again",
                entry.digest
            );
            return Err(Error::new(Code::NotApproved, message).at(&entry.file));
        }
        home::create_private(&catalog.approvals)?;
        fs::replace(&catalog.approval(&entry.content), &entry.content)?;
        Ok(Entry {
            approved: true,
            ..entry.clone()
        })
    }
}

impl Entry {
    fn is_called(&self, name: &str) -> bool {
        self.definition.name.to_lowercase() == name.trim().to_lowercase()
    }
}

/// Editors leave hidden lock and backup files beside the real ones.
fn is_definition(path: &Path) -> bool {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    name.ends_with(".md") && !name.starts_with('.') && name != "readme.md"
}

/// The name that a file which cannot be parsed seems to want.
fn claimed_name(path: &Path) -> String {
    let bytes = fs::read_start(path, 4096)
        .ok()
        .flatten()
        .unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    match fields.find(|(key, _)| letters(key) == "name") {
        Some((_, name)) => name.trim().trim_matches(['"', '\'']).to_owned(),
        None => path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
    }
}
