//! How a pull request may be merged, by the repository's settings and the rules of its base.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::github::{parse, partial};
use super::model::{Page, Rules};
use super::{GitHub, Reference};
use crate::base::error::Result;
use crate::base::text::name_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Method {
    Merge,
    Squash,
    Rebase,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct BranchRules {
    ref_update_rule: Option<Protection>,
    rules: Option<Page<Rule>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Protection {
    requires_linear_history: bool,
}

#[derive(Deserialize)]
struct Rule {
    r#type: String,
    parameters: Option<Parameters>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Parameters {
    allowed_merge_methods: Option<Vec<String>>,
}

impl BranchRules {
    /// A query of its own, because an older enterprise server lacks these fields.
    pub fn fetch(github: &GitHub, Reference { repo, number }: &Reference) -> Result<Self> {
        let variables = json!({ "owner": repo.owner, "name": repo.name, "number": number });
        let query = include_str!("graphql/branch_rules.graphql");
        let answer: Value = github.graphql(repo, query, &variables)?;
        let base = answer.pointer("/repository/pullRequest/baseRef");
        let base = base.ok_or_else(|| partial("the base branch is missing"))?;
        let found = parse::<Option<Self>>(base.clone())?.unwrap_or_default();
        match found.rules.iter().any(|it| it.page_info.has_next_page) {
            true => Err(partial("the branch has more than 100 rules")),
            false => Ok(found),
        }
    }

    /// Completes "the branch …".
    fn objection_to(&self, method: Method) -> Option<&'static str> {
        let rules = || self.rules.iter().flat_map(|it| &it.nodes);
        let is_linear = (self.ref_update_rule.iter()).any(|it| it.requires_linear_history)
            || rules().any(|it| it.r#type == "REQUIRED_LINEAR_HISTORY");
        let mut lists =
            rules().filter_map(|it| it.parameters.as_ref()?.allowed_merge_methods.as_ref());
        if is_linear && method == Method::Merge {
            Some("requires a linear history")
        } else if lists.any(|it| !it.contains(&name_of(&method).to_uppercase())) {
            Some("has a ruleset that limits the methods")
        } else {
            None
        }
    }
}

/// `wanted`, or else the first method that both allow. The error is the reason for a refusal.
pub(super) fn choose(
    settings: &Rules,
    branch: &BranchRules,
    wanted: Option<Method>,
) -> Result<Method, String> {
    let enabled = [
        settings.merge_commit_allowed.then_some(Method::Merge),
        settings.squash_merge_allowed.then_some(Method::Squash),
        settings.rebase_merge_allowed.then_some(Method::Rebase),
    ];
    let enabled = || enabled.into_iter().flatten();
    let allowed = || enabled().filter(|it| branch.objection_to(*it).is_none());
    let is_wanted = |it: &Method| wanted.is_none_or(|wanted| wanted == *it);
    allowed().find(is_wanted).ok_or_else(|| {
        let names = Vec::from_iter(allowed().map(|it| name_of(&it))).join(", ");
        let objection = (enabled().filter(|it| names.is_empty() || is_wanted(it)))
            .find_map(|it| branch.objection_to(it));
        match objection {
            Some(it) if names.is_empty() => {
                format!("the base branch {it}, which leaves no method that the repository allows")
            }
            Some(it) => format!("the base branch {it}, which leaves only these methods: {names}"),
            None => format!("the repository allows only these methods: {names}"),
        }
    })
}
