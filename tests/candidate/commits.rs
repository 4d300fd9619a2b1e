//! What the remote must bear out.

use gitfixture::{Hash, Step, Variant};
use rstest::rstest;
use serde_json::{Value, json};

use super::forge::{Forge, LANE, MERGE, PATCH, admitted, rejected};

fn advance(forge: &mut Forge, name: &str) {
    let branch = name.strip_prefix("refs/heads/").unwrap().into();
    forge.step(Step::Advance { branch });
}

#[rstest]
fn a_dispatch_is_for_the_heads_own_tree(#[values(Hash::Sha1, Hash::Sha256)] hash: Hash) {
    let forge = Forge::of(Variant {
        hash,
        ..Variant::default()
    });
    let record = admitted(forge.judge_dispatch(forge.dispatch(LANE, PATCH)));
    assert_eq!(record["candidate_sha"], forge.id(LANE));
    assert_eq!(record["candidate_tree"], forge.id("HEAD^{tree}"));
    assert_eq!(record["candidate_merge_sha"], Value::Null);
}

#[rstest]
fn a_moved_ref_is_rejected(
    #[values(LANE, PATCH)] name: &str,
    #[values(true, false)] is_pull: bool,
) {
    let mut forge = Forge::new();
    let (pull, inputs) = (forge.open_pull_request(), forge.dispatch(LANE, PATCH));
    advance(&mut forge, name);
    let ran = match is_pull {
        true => forge.judge_pull_request(&pull),
        false => forge.judge_dispatch(inputs),
    };
    let finding = rejected(ran, "ref_moved");
    assert!(
        finding.contains(name) && finding.contains(&forge.id(name)),
        "{finding}"
    );
}

#[rstest]
fn no_other_ref_stands_in_for_a_deleted_branch(
    #[values(
        "refs/tags/v1.2.3",
        "refs/tags/refs/heads/v1.2.3",
        "refs/heads/refs/heads/v1.2.3"
    )]
    double: &str,
) {
    let forge = Forge::new();
    let inputs = forge.dispatch(LANE, PATCH);
    forge.point(double, PATCH);
    forge.git(["update-ref", "-d", PATCH]);
    rejected(forge.judge_dispatch(inputs), "ref_moved");
}

#[test]
fn a_diverged_pair_needs_a_pull_request() {
    let mut forge = Forge::new();
    forge.diverge();
    rejected(
        forge.judge_dispatch(forge.dispatch(LANE, PATCH)),
        "ancestry_unproven",
    );

    let record = admitted(forge.judge_pull_request(&forge.open_pull_request()));
    assert_eq!(record["candidate_sha"], forge.id(LANE));
    assert_eq!(record["candidate_merge_sha"], forge.id(MERGE));
    assert_eq!(record["checkout_sha"], forge.id(MERGE));
    assert_eq!(
        record["candidate_tree"],
        forge.id(&format!("{MERGE}^{{tree}}"))
    );
    assert_ne!(record["candidate_tree"], forge.id("HEAD^{tree}"));
}

#[test]
fn ancestry_is_proven_within_256_commits_and_no_further() {
    let mut forge = Forge::new();
    let commit = format!("commit {LANE}\ncommitter A <a@example.invalid> 0 +0000\ndata 0\n");
    forge.write(
        "{home}/stream",
        &format!("{commit}from {LANE}^0\n{}", commit.repeat(253)),
    );
    forge.step(Step::Shell {
        script: "git fast-import --quiet <~/stream".into(),
    });
    assert_eq!(forge.git(["rev-list", "--count", LANE]), "256");
    admitted(forge.judge_dispatch(forge.dispatch(LANE, PATCH)));

    advance(&mut forge, LANE);
    rejected(
        forge.judge_dispatch(forge.dispatch(LANE, PATCH)),
        "ancestry_unproven",
    );
}

#[test]
fn a_remote_with_an_incomplete_history_proves_nothing() {
    let mut forge = Forge::new();
    let head = forge.id(LANE);
    forge.write("{common_dir}/shallow", &format!("{head}\n"));
    rejected(
        forge.judge_dispatch(forge.dispatch(LANE, PATCH)),
        "ancestry_unproven",
    );
}

#[rstest]
#[case::swapped(&[LANE, PATCH], "HEAD")]
#[case::squashed(&[PATCH], "HEAD")]
#[case::octopus(&[PATCH, LANE, "refs/heads/other"], "HEAD")]
#[case::of_another_head(&[PATCH, "refs/heads/other"], "HEAD")]
#[case::of_another_base(&["refs/heads/other", LANE], "HEAD")]
#[case::with_another_tree(&[PATCH, LANE], PATCH)]
fn a_merge_is_bound_to_its_parents_and_tree(#[case] parents: &[&str], #[case] tree_of: &str) {
    let forge = Forge::new();
    let mut payload = forge.open_pull_request();
    let tree = format!("{tree_of}^{{tree}}");
    forge.point("refs/heads/other", &forge.make_commit(&tree, &[], "other"));
    forge.point(MERGE, &forge.make_commit(&tree, parents, "forged"));
    payload["pull_request"]["merge_commit_sha"] = forge.id(MERGE).into();
    rejected(forge.judge_pull_request(&payload), "merge_mismatch");
}

#[test]
fn a_remade_merge_counts_only_with_the_same_tree() {
    let mut forge = Forge::new();
    forge.diverge();
    let payload = forge.open_pull_request();
    let first = forge.id(MERGE);
    let remake = |tree_of: &str| {
        let tree = format!("{tree_of}^{{tree}}");
        forge.point(MERGE, &forge.make_commit(&tree, &[PATCH, LANE], "again"));
        forge.judge_pull_request(&payload)
    };
    assert_eq!(admitted(remake(&first))["candidate_merge_sha"], first);
    rejected(remake(LANE), "merge_mismatch");
}

#[test]
fn the_base_is_the_merges_first_parent_whatever_the_payload_says() {
    let mut forge = Forge::new();
    let outrun = forge.open_pull_request();
    forge.diverge();
    let mut payload = forge.open_pull_request();
    payload["pull_request"]["base"] = outrun["pull_request"]["base"].clone();
    assert_ne!(payload["pull_request"]["base"]["sha"], forge.id(PATCH));
    let record = admitted(forge.judge_pull_request(&payload));
    assert_eq!(record["target_sha"], forge.id(PATCH));
    assert_eq!(record["checkout_sha"], forge.id(MERGE));

    // A re-run is still for the merge with the old base.
    rejected(forge.judge_pull_request(&outrun), "ref_moved");
    forge.git(["update-ref", "-d", PATCH]);
    rejected(forge.judge_pull_request(&payload), "ref_moved");
}

#[test]
fn a_pull_request_that_is_closed_or_has_no_merge_is_rejected() {
    let forge = Forge::new();
    let open = forge.open_pull_request();
    let mut closed = open.clone();
    closed["pull_request"]["state"] = "closed".into();
    rejected(forge.judge_pull_request(&closed), "invalid_value");
    forge.git(["update-ref", "-d", MERGE]);
    rejected(forge.judge_pull_request(&open), "conflict");
}

#[test]
fn a_forks_head_is_bound_through_its_pull_ref() {
    let mut forge = Forge::new();
    let mut payload = forge.open_pull_request();
    payload["pull_request"]["head"]["repo"]["full_name"] = "fork/app".into();
    payload["pull_request"]["head"]["ref"] = "lane/theirs.1".into();
    admitted(forge.judge_pull_request(&payload));

    let default = include_str!("../../templates/ci-policy.toml");
    forge.write("{home}/policy.toml", &format!("forks = false\n{default}"));
    let mut strict = forge.preflight("pull_request", &payload);
    strict.arg("--policy").arg(forge.path("{home}/policy.toml"));
    rejected(forge.judge(&mut strict), "against_policy");

    forge.point("refs/pull/7/head", PATCH);
    rejected(forge.judge_pull_request(&payload), "ref_moved");
}

#[rstest]
#[case(LANE, "{head}", None)]
#[case("refs/heads/main", "{base}", None)]
#[case(LANE, "{base}", Some("ref_moved"))]
#[case("refs/heads/topic", "{head}", Some("against_policy"))]
#[case("refs/tags/v1.2.3", "{head}", Some("invalid_value"))]
#[case(
    LANE,
    "0000000000000000000000000000000000000000",
    Some("invalid_value")
)]
fn a_push_is_for_the_tip_of_a_known_branch(
    #[case] name: &str,
    #[case] after: &str,
    #[case] code: Option<&str>,
) {
    let forge = Forge::new();
    forge.git(["branch", "topic"]);
    forge.git(["tag", "v1.2.3"]);
    let payload = json!({ "ref": name, "after": forge.expand(after).to_str() });
    let ran = forge.judge(&mut forge.preflight("push", &payload));
    match code {
        None => assert_eq!(admitted(ran)["candidate_sha"], payload["after"]),
        Some(code) => drop(rejected(ran, code)),
    }
}

#[test]
fn an_inherited_git_dir_does_not_receive_the_fetch() {
    let forge = Forge::new();
    let payload = json!({ "inputs": forge.dispatch(LANE, PATCH) });
    let mut command = forge.preflight_at("../main", "workflow_dispatch", &payload);
    admitted(forge.judge(command.env("GIT_DIR", forge.path("{common_dir}"))));
}
