//! `merge_group`: a merge queue with two entries, of which the second is built on the first.

use serde_json::{Value, json};

use super::forge::{Forge, LANE, PATCH, admitted, rejected};
use crate::support::Ran;

const GROUP: &str = "refs/heads/gh-readonly-queue/v1.2.3/pr-8-abc";

/// The lane's commit is the first entry.
fn second_entry(forge: &Forge) -> Value {
    forge.point(GROUP, &forge.make_commit("HEAD^{tree}", &[LANE], "second"));
    json!({
        "action": "checks_requested",
        "merge_group": { "head_ref": GROUP, "head_sha": forge.id(GROUP), "base_ref": PATCH, "base_sha": forge.id(LANE) },
    })
}

fn judge(forge: &Forge, payload: &Value) -> Ran {
    forge.judge(&mut forge.preflight("merge_group", payload))
}

#[test]
fn a_group_is_tested_while_its_target_can_fast_forward_to_it() {
    let mut forge = Forge::new();
    let payload = second_entry(&forge);
    for landed in [PATCH, LANE] {
        forge.point(PATCH, landed);
        let record = admitted(judge(&forge, &payload));
        assert_eq!(
            json!([
                record["checkout_sha"],
                record["target"],
                record["target_sha"]
            ]),
            json!([forge.id(GROUP), PATCH, forge.id(LANE)])
        );
    }
    forge.diverge();
    rejected(judge(&forge, &payload), "ref_moved");
}

#[test]
fn the_remote_and_the_policy_must_bear_out_a_group() {
    let forge = Forge::new();
    let true_one = second_entry(&forge);
    let (for_lane, unknown) = (
        "refs/heads/gh-readonly-queue/lane/demo.1/pr-8",
        "1".repeat(40),
    );
    forge.point(for_lane, GROUP);
    for (keys, code) in [
        (json!({ "head_sha": forge.id(LANE) }), "ref_moved"),
        (json!({ "base_sha": unknown }), "ancestry_unproven"),
        (
            json!({ "head_ref": LANE, "head_sha": forge.id(LANE) }),
            "invalid_value",
        ),
        (json!({ "base_ref": "refs/heads/main" }), "invalid_value"),
        (
            json!({ "head_ref": for_lane, "base_ref": LANE }),
            "against_policy",
        ),
    ] {
        let mut payload = true_one.clone();
        payload["merge_group"] = crate::pr::hub::with(payload["merge_group"].take(), keys);
        rejected(judge(&forge, &payload), code);
    }
    let destroyed = crate::pr::hub::with(true_one, json!({ "action": "destroyed" }));
    rejected(judge(&forge, &destroyed), "invalid_value");
}
