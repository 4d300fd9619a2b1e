//! Checks the machine, the repository's shared configuration and an installed carrier. Nothing that
//! the carrier names is run.

mod calls;
mod capability;
mod machine;
mod plugin;
mod programs;
mod storage;

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use capability::Capability;

use crate::agents::carrier::{Installed, VERSION};
use crate::base::context::Context;
use crate::base::error::{Error, Problems};
use crate::base::host::Host;
use crate::base::text::display_path;
use crate::lane::project::Project;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Report {
    schema: &'static str,
    /// Whether there are no findings.
    pub ok: bool,
    pub helper_version: &'static str,
    pub host: Option<Host>,
    pub plugin_root: Option<String>,
    #[serde(flatten)]
    pub plugin: plugin::Plugin,
    #[serde(flatten)]
    pub machine: machine::Machine,
    findings: Vec<String>,
    warnings: Vec<String>,
    /// The findings, each in its parts.
    pub diagnostics: Vec<Error>,
    /// The warnings that are about no capability.
    #[serde(skip)]
    pub cautions: Vec<Error>,
}

#[derive(Default)]
struct Notes {
    findings: Problems,
    warnings: Problems,
}

pub(crate) fn examine(
    context: &Context,
    carrier: Option<(Host, &Path)>,
    has_shell_function: bool,
) -> Report {
    let mut notes = Notes::default();
    let installed =
        carrier.and_then(|(host, root)| notes.findings.note(Installed::open(host, root)));
    let plugin = installed.map(|it| plugin::examine(context, &it, &mut notes));
    let project = Project::open(context, Path::new(".")).ok();
    let machine = machine::examine(
        context,
        project.as_ref(),
        has_shell_function,
        &mut notes.findings,
    );
    if let Some(project) = project {
        let file = project.store.shared_config_file();
        let leaks = project.leaks().unwrap_or_default().iter();
        notes
            .findings
            .0
            .extend(leaks.map(|leak| leak.describe(&file)));
    }
    let Notes {
        findings: Problems(diagnostics),
        warnings: Problems(cautions),
    } = notes;
    let lacks = machine.capabilities.iter().filter_map(Capability::warning);
    let warnings = cautions
        .iter()
        .map(Error::with_command)
        .chain(lacks)
        .collect();
    Report {
        schema: "shepherd.doctor.v1",
        ok: diagnostics.is_empty(),
        helper_version: VERSION,
        host: carrier.map(|(host, _)| host),
        plugin_root: carrier.map(|(_, root)| display_path(root)),
        plugin: plugin.unwrap_or_default(),
        machine,
        findings: diagnostics.iter().map(Error::with_command).collect(),
        warnings,
        diagnostics,
        cautions,
    }
}
