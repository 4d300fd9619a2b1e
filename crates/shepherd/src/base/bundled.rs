//! The roles and skills that ship in the binary.

/// A Markdown file whose front matter has this name.
pub(crate) struct Page {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! pages {
    ($folder:literal: $($name:literal)*) => {
        [$(Page {
            name: $name,
            text: crate::base::template::embedded!(concat!("carrier/", $folder, "/", $name, ".md")),
        }),*]
    };
}

pub(crate) const ROLES: [Page; 9] = pages!("roles":
    "auditor" "coder" "conductor" "critic" "discovery" "engineer" "planter" "shepherd" "worker"
);

pub(crate) const SKILLS: [Page; 23] = pages!("skills":
    "using-shepherd" "planning-lanes" "starting-a-lane" "provisioning-worktrees" "checking-a-lane"
    "reading-the-board" "rescuing-hidden-work" "resolving-unknown-cleanliness"
    "working-with-submodules" "recording-evidence" "staying-in-scope" "resuming-a-lane"
    "reviewing-a-lane" "landing-lanes" "retiring-a-lane" "writing-a-handoff" "delegating-tasks"
    "messaging-agents" "running-jailed-tasks" "settling-changesets" "answering-pr-reviews"
    "merging-a-pr" "gating-ci-candidates"
);

pub(crate) const HANDOFF: &str = crate::base::template::embedded!("handoff.md");
