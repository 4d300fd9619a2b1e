//! What a person does in a day, in a real browser.

use std::path::Path;

use gitfixture::needs_chromium;
use rustix::process::Signal;
use serde_json::json;

use super::browser::{Browser, ENTER, WIDE};
use super::server::{Ui, shop};
use crate::support::processes::{assert_ends, pid_in};
use crate::support::{run, shepherd};

const ROWS: &str = "all('[data-lane]').map((it) => it.dataset.lane)";
const CLIPBOARD: &str = "navigator.clipboard.readText()";

fn row(name: &str) -> String {
    format!("[data-lane='lane/{name}']")
}

needs_chromium! {
    #[test]
    fn a_reviewer_watches_the_board_and_reads_the_lanes() {
        let mut shop = shop();
        let mut ui = Ui::start(&shop);
        let page = Browser::on(&ui);
        page.expect("all('[data-complete]').length", 1.into());
        assert_eq!(page.eval("[location.search, document.cookie]"), json!(["", ""]));
        for (lane, text) in [
            ("discounts", "Ready"), ("coupons", "stacked on lane/discounts"), ("rounding", "Check failed"),
            ("search", "Hidden work"), ("readme", "Landed"), ("tax", "lane/rounding"),
        ] {
            page.see(&row(lane), text);
        }
        assert!(!page.eval("document.body.innerText").to_string().contains("its log is"));
        page.see("#map li", "Conflict in src/price.js\nlane/rounding, lane/tax");
        page.see("#map li", "Overlap in src/cart.js\nlane/discounts, lane/search");
        page.review("board");
        if std::env::var_os("BLESS").is_some() {
            // The fixture's folder has a new name in each run.
            let repos = json!(shop.path("{repos}"));
            page.eval(&format!("all('.next code').forEach((it) => it.textContent = it.textContent.replace({repos}, '~/code'))"));
            page.save_screenshot(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/ui.png"), "light");
        }
        page.click(&format!("{} .copy", row("discounts")));
        page.expect(CLIPBOARD, "shepherd land lane/discounts | sh".into());

        // Filters are in the URL.
        page.click("[name=only][value=ready] + span");
        page.click("option[value=name]");
        page.expect(ROWS, json!(["lane/discounts", "lane/tax"]));
        page.reload();
        page.expect(ROWS, json!(["lane/discounts", "lane/tax"]));
        page.open("/");
        page.expect(&format!("{ROWS}.slice(-2)"), json!(["lane/readme", "main"]));
        page.open("/?q=nothing-like-it");
        page.see(".empty", "No lane matches");
        page.click("=show all lanes");

        // An edit shows, and the reader keeps their place.
        page.click(&format!("{} input", row("tax")));
        page.press("/LANE/");
        page.expect(&format!("{ROWS}.length"), 6.into());
        page.resize(WIDE, 300);
        page.eval("scrollTo(0, 40)");
        shop.write("{repos}/tax/notes.txt", "first thought\n");
        page.see(&row("tax"), "1 changed");
        let place = "[scrollY, document.activeElement.value, all('.lanes :checked').map((it) => it.value)]";
        assert_eq!(page.eval(place), json!([40, "LANE/", ["lane/tax"]]));
        page.resize(WIDE, 900);
        page.click("option[value=activity]");
        page.expect(&format!("{ROWS}[0]"), "lane/tax".into());

        // By keyboard to a lane, found by a file that it changes.
        page.open("/?q=search.js");
        page.expect(ROWS, json!(["lane/search"]));
        page.press(&format!("j{ENTER}"));
        page.see("#readiness", "out of scope: logo.png");
        let alarms = "all('.alarming summary').map((it) => [...it.querySelectorAll('code, .pill.bad')].map((it) => it.innerText))";
        let expected = [["logo.png", "out of scope"], ["src/cart.js", "hidden from git status"], ["tests/cart.test.js", "changed test"]];
        page.expect(alarms, json!(expected));
        page.see(".remark", "A binary file");
        page.see(".added mark", "things");
        page.see(".added .keyword", "return");
        page.review("lane");
        page.click("=Side by side");
        page.see(".split .removed + th + .added", "things");
        page.reload();
        page.see(".split .added", "things");
        page.review("lane-split");
        // The board's row stays the same, and the diff must not.
        let cart = shop.read("{repos}/search/src/cart.js").replace("things", "wares");
        shop.write("{repos}/search/src/cart.js", &cart);
        page.see(".split .added", "wares");
        page.click("=Uncommitted");
        page.expect("all('.file').length", 2.into());
        page.click("=Commits");
        page.see(".commits", "Search the cart");
        page.review("commits");

        // A long diff comes a part at a time.
        let numbers = String::from_iter((1..=50_000).map(|it| format!("n = {it}\n")));
        shop.write("{repos}/coupons/long.py", &numbers);
        page.open("/lane?name=lane/coupons");
        page.see(".file", "+50000");
        page.expect("all('.file summary code').map((it) => it.innerText)", json!(["long.py", "src/coupons.js"]));
        page.click(".file:not([open]) summary");
        page.click(".file .more > summary");
        page.see(".more .added", "n = 1999");
        assert_eq!(page.eval("all('.added').length < 2100"), true);

        page.open("/");
        for lane in ["tax", "rounding"] {
            page.click(&format!("{} input", row(lane)));
        }
        page.click("#selection button");
        page.see(".attempts", "notes.txt");
        page.see(".removed", "Math.round");
        page.click("[name=left] [value='lane/tax']");
        page.click("[name=right] [value='lane/rounding']");
        page.see(".added", "Math.round");
        page.click("=Run each one's tests on the others' code");
        page.see("#cross tr", "lane/rounding\t");
        page.expect("['passed', 'failed'].map((it) => all('#cross td').filter((cell) => cell.innerText.includes(it)).length)", json!([2, 2]));
        page.review("compare");

        // A server that is only suspended keeps its connections open.
        page.open("/");
        page.see("#connection", "Live");
        ui.signal(Signal::STOP);
        page.see("#gone", "The server has gone");
        ui.signal(Signal::CONT);
        page.see("#connection", "Live");
        page.assert_quiet_console();
        ui.interrupt();
        page.see("#gone", "The server has gone");
        page.review("gone");
    }

    #[test]
    fn a_lane_is_provisioned_checked_landed_swept_and_restored() {
        let mut shop = shop();
        let ui = Ui::start(&shop);
        let page = Browser::on(&ui);

        page.click("=Settings");
        let hook = "echo \"provisioned <$SHEP_BRANCH>\" && echo KEY=1 >.env";
        page.fill("#post_create", hook);
        page.fill("#timeout", &format!("soon{ENTER}"));
        page.see("#timeout-error", "expected a number");
        page.expect("document.activeElement.id", "timeout".into());
        page.review("settings-mistake");
        shepherd(&shop, &["settings", "worktree", "--post-create-command", "theirs"]);
        page.fill("#timeout", &format!("2m{ENTER}"));
        page.see("#field-post_create .stored", "theirs");
        page.review("settings-changed");
        page.click("=Overwrite");
        page.see("#outcome", "Saved");
        let stored = shepherd(&shop, &["settings", "worktree", "--json"]).json();
        assert_eq!(json!([stored["postCreateCommand"], stored["commandTimeoutMs"]]), json!([hook, 120_000]));
        page.click("=Only shop");
        page.expect("all('#post_create')[0].placeholder", hook.into());
        page.review("settings");

        page.click("=Board");
        page.click("=New lane");
        page.fill("#allow", "docs");
        page.fill("#branch", &format!("lane/faq{ENTER}"));
        page.see("#job h2", "lane/faq is ready");
        page.see("#job-log", "provisioned <lane/faq>");
        page.review("new");
        let lane = shepherd(&shop, &["status", "lane/faq", "--json"]).json()["lanes"][0].take();
        assert_eq!(lane["scope"], "within");
        shop.remember("faq", lane["worktree"].as_str().unwrap());
        shop.enter("{faq}").commit("docs/faq.md", "Why?\n").enter("{repos}/shop");
        page.click("=Open the lane");
        page.see("#readiness", "the required check test has not run");

        // The log shows while the check runs, and stopping ends the check's children.
        shop.write("{home}/hold", "");
        page.see(".primary", "Run checks");
        page.click("=Run checks");
        page.see("#job-log", "running <b>2</b> tests");
        let shows_the_job = |path| ui.get(path).body().contains("Checking lane");
        assert_eq!(["/new", "/settings"].map(shows_the_job), [true, false]);
        page.reload();
        page.review("checks-running");
        let held = pid_in(&shop.path("{home}/held"));
        page.click("=Stop");
        page.see("#job h2", "Stopped");
        assert_ends(held);
        std::fs::remove_file(shop.path("{home}/hold")).unwrap();
        page.click("=Run checks");
        page.see("#readiness", "Ready to land");
        page.click("=Show its log");
        page.see(".check .log", "all passed");
        page.review("checks");
        page.click("=Save snapshot");
        page.see("#job h2", "Saved snapshot");
        page.see("#snapshots", "lane/faq");
        page.review("snapshots");

        page.click("=Land…");
        page.click("[name=lane][value='lane/rounding']");
        page.click("=Plan the landing");
        page.see("#job", "lane/rounding: unverified");
        page.review("land-refused");
        page.click("[name=lane][value='lane/rounding']");
        page.click("option[value=squash]");
        let main = shop.git(["rev-parse", "main"]);
        page.click("=Plan the landing");
        page.see("#job h2", "1 lane can land in main, by squash");
        page.review("land");
        page.click(".script button");
        page.see(".script button", "Copied");
        assert_eq!(shop.git(["rev-parse", "main"]), main);
        let script = page.eval(CLIPBOARD);
        assert_eq!(run(shop.command("sh").args(["-c", script.as_str().unwrap()])).code, 0);
        assert_eq!(shop.read("docs/faq.md"), "Why?\n");
        page.see("#job h2", "out of date");

        page.click("=Clean up");
        page.see("#planned", "lane/faq");
        page.review("cleanup");
        page.click("#planned [value$='/readme']");
        page.click("=Clean up the ticked lanes…");
        page.review("cleanup-confirm");
        assert!(shop.path("{faq}").exists());
        page.click("dialog .danger");
        page.see("#job h2", "Removed 1 lane");
        assert!(!shop.path("{faq}").exists() && shop.path("{repos}/readme").exists());
        page.click("=Restore…");
        page.fill("#to", &format!("~/faq-again{ENTER}"));
        page.see("#job h2", "Restored");
        page.review("restore");
        assert_eq!(shop.read("{home}/faq-again/.env"), "KEY=1\n");
        page.assert_quiet_console();
    }
}
