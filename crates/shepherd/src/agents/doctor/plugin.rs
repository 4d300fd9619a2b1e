//! Whether a carrier is whole: its manifest, its roles and skills, and its template.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use walkdir::WalkDir;

use super::{Notes, calls};
use crate::agents::carrier::{Installed, NAME, VERSION, layout};
use crate::agents::handoff::Template;
use crate::base::bundled::{Page, ROLES, SKILLS};
use crate::base::context::Context;
use crate::base::error::{Code, Error, Problems, Result};
use crate::base::host::Host;
use crate::base::text::{ShellCommand, front_matter};

/// Every key with which some host's manifest can name a path.
const PATH_KEYS: [&str; 7] = [
    "agents",
    "commands",
    "extensions",
    "hooks",
    "mcpServers",
    "prompts",
    "skills",
];

/// All null if no carrier was examined.
#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Plugin {
    pub plugin_version: Option<String>,
    pub versions_agree: Option<bool>,
    /// Those that are sound.
    pub roles: Option<Vec<&'static str>>,
    pub skills: Option<Vec<&'static str>>,
    pub handoff_template: Option<bool>,
    /// Whether every event calls its hook.
    pub hook: Option<bool>,
    /// Where the hook's program was found.
    pub hook_program: Option<String>,
}

pub(super) fn examine(context: &Context, carrier: &Installed, notes: &mut Notes) -> Plugin {
    let findings = &mut notes.findings;
    let (manifest, edits) = (carrier.manifest(), findings.note(carrier.edits()));
    // In somebody else's folder, every fix would displace their files.
    if let Some(problem) = manifest
        .as_ref()
        .err()
        .filter(|_| edits.as_ref().is_some_and(|it| it.is_empty()))
    {
        let message = format!(
            "{}, so this is no carrier; check --plugin-root, or write one with `shepherd carrier`",
            problem.message
        );
        findings.0.push(Error {
            message,
            remedy: None,
            ..problem.clone()
        });
        return Plugin::default();
    }
    for (path, _) in edits
        .iter()
        .flatten()
        .filter(|(path, is_edited)| **is_edited && !path.ends_with(".md"))
    {
        let message = "has been edited, and only the host can tell whether it still works";
        notes
            .warnings
            .0
            .push(carrier.fault(path, Code::InvalidFile, message));
    }
    let manifest = findings.note(manifest);
    let version = manifest.as_ref().and_then(|it| it["version"].as_str());
    if let Some(manifest) = &manifest {
        findings.note(check_version(carrier, version));
        check_wiring(carrier, manifest, findings);
        check_marketplace(carrier, findings);
    }
    let mut sound = |pages: &[Page], path: &dyn Fn(&str) -> String| {
        let is_sound = |name: &&str| {
            findings
                .note(check_page(carrier, &path(name), name))
                .is_some()
        };
        Some(pages.iter().map(|it| it.name).filter(is_sound).collect())
    };
    let roles = sound(&ROLES, &|name| layout::role(carrier.host, name));
    let skills = sound(&SKILLS, &layout::skill);
    let template = findings.note(
        Template::installed(carrier)
            .and_then(|it| it.try_out().map_err(carrier.blame(layout::HANDOFF))),
    );
    let (hook, hook_program) = calls::examine(context, carrier, notes);
    check_links(carrier, &mut notes.findings);
    Plugin {
        plugin_version: version.map(str::to_owned),
        versions_agree: version.map(|it| it == VERSION),
        roles,
        skills,
        handoff_template: Some(template.is_some()),
        hook: Some(hook),
        hook_program,
    }
}

fn check_version(carrier: &Installed, version: Option<&str>) -> Result<()> {
    let message = match version {
        Some(VERSION) => return Ok(()),
        Some(other) => format!("has version {other:?}, and this Shepherd is {VERSION}"),
        None => "has no version".to_owned(),
    };
    Err(carrier.fault(
        layout::manifest(carrier.host),
        Code::VersionMismatch,
        message,
    ))
}

fn check_wiring(carrier: &Installed, manifest: &Value, findings: &mut Problems) {
    let table = if carrier.host == Host::Pi {
        &manifest["pi"]
    } else {
        manifest
    };
    let paths = |key: &str| -> Vec<&str> {
        let listed = table[key].as_array().into_iter().flatten();
        listed
            .chain([&table[key]])
            .filter_map(Value::as_str)
            .collect()
    };
    let mut blame = |code, message: String| {
        findings
            .0
            .push(carrier.fault(layout::manifest(carrier.host), code, message));
    };
    for (key, part) in layout::wiring(carrier.host) {
        let leads_there =
            |path: &&str| carrier.root.join(part).starts_with(carrier.root.join(path));
        if !paths(key).iter().any(leads_there) {
            blame(
                Code::InvalidFile,
                format!("its {key:?} does not lead to ./{part}"),
            );
        }
    }
    for (key, path) in PATH_KEYS
        .iter()
        .flat_map(|key| paths(key).into_iter().map(move |it| (key, it)))
    {
        let is_outside = |it: Error| it.code == Code::LinkedElsewhere;
        // A symlink is blamed for itself.
        let is_spelt_so = Path::new(path).is_absolute() || path.contains("..");
        if is_spelt_so && carrier.resolve(path.as_ref()).is_err_and(is_outside) {
            blame(
                Code::LinkedElsewhere,
                format!("its {key:?} resolves outside the plugin root: {path:?}"),
            );
        }
    }
}

fn check_marketplace(carrier: &Installed, findings: &mut Problems) {
    let Some(path) = layout::marketplace(carrier.host) else {
        return;
    };
    let Some(marketplace) = findings.note(carrier.json(path)) else {
        return;
    };
    let mut plugins = marketplace["plugins"].as_array().into_iter().flatten();
    let is_this_folder = |source: &Value| {
        let path = source.as_str().or(source["path"].as_str());
        path.is_some_and(|it| {
            carrier
                .resolve(it.as_ref())
                .is_ok_and(|it| it == carrier.root)
        })
    };
    if !plugins.any(|it| it["name"] == NAME && is_this_folder(&it["source"])) {
        findings.0.push(carrier.fault(
            path,
            Code::InvalidFile,
            "does not list this folder as the plugin",
        ));
    }
}

fn check_page(carrier: &Installed, path: &str, name: &str) -> Result<()> {
    #[derive(Deserialize)]
    struct Header {
        name: String,
        description: String,
    }
    let invalid = |message: &str| carrier.fault(path, Code::InvalidFile, message);
    let text = carrier.text(path)?;
    let (yaml, body) = front_matter(&text).ok_or_else(|| invalid("has no front matter"))?;
    let header: Header = serde_saphyr::from_str(&yaml).map_err(|error| {
        invalid(&format!(
            "has invalid front matter: {}",
            error.without_snippet()
        ))
    })?;
    match header {
        _ if body.trim().is_empty() => Err(invalid("has nothing after its front matter")),
        it if it.name != name => Err(invalid(&format!(
            "is named {:?}, and not {name:?}",
            it.name
        ))),
        it if it.description.trim().is_empty() => Err(invalid("has a blank description")),
        _ => Ok(()),
    }
}

/// Symlinks beside the required files, which the host may follow too.
fn check_links(carrier: &Installed, findings: &mut Problems) {
    let entries = WalkDir::new(&carrier.root).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|it| it.file_name() != ".git") {
        let link = findings.note(entry.map_err(crate::base::fs::unreadable));
        let Some(link) = link.filter(|it| it.path_is_symlink()) else {
            continue;
        };
        let Err(problem) = carrier.resolve(link.path()) else {
            continue;
        };
        if !findings.0.iter().any(|it| it.remedy == problem.remedy) {
            findings
                .0
                .push(problem.try_running(ShellCommand::new("rm").arg(link.path())));
        }
    }
}
