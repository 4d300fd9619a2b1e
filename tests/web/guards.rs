//! Who gets an answer, and that looking changes nothing.

use std::os::unix::process::ExitStatusExt;

use gitfixture::{Fixture, Step, Variant};
use http::Method;

use super::server::Ui;
use crate::support::processes::{assert_ends, pid_in, wait_until};
use crate::support::{
    SHEPHERD, assert_no_scratch_left, run, shepherd, with_on_path, without_writing,
};

const LANE: &str = "lane/demo.1";
const PAGES: [&str; 14] = [
    "/",
    "/lane?name=lane/demo.1",
    "/lane?name=lane/demo.1&tab=commits",
    "/lane?name=lane/demo.1&tab=checks",
    "/lane?name=lane/demo.1&tab=snapshots",
    "/diff?name=lane/demo.1",
    "/compare?lane=main&lane=lane/demo.1",
    "/compare/table?lane=main&lane=lane/demo.1",
    "/new?branch=lane/other",
    "/land?lane=lane/demo.1",
    "/cleanup?remove=lane/demo.1",
    "/cleanup/plan?idle=1s",
    "/settings?post_create=true&clear=yes",
    "/assets/page.js",
];
const FORMS: [&str; 9] = [
    "/lane/verify",
    "/lane/snapshot",
    "/compare",
    "/new",
    "/land",
    "/cleanup",
    "/snapshot",
    "/settings",
    "/stop",
];

#[test]
fn only_the_holder_of_the_url_gets_in_and_only_from_the_page() {
    let fixture = Fixture::new(Variant::default());
    let (ui, other) = (Ui::start(&fixture), Ui::start(&fixture));
    let (cookie, origin) = (("cookie", &*ui.cookie), ("origin", &*ui.origin));
    let status = |method, path: &str, headers: &[(&str, &str)]| {
        let answer = ui.send(method, path, headers, "");
        let policy = answer.headers()["content-security-policy"]
            .to_str()
            .unwrap();
        assert!(policy.starts_with("default-src 'none'; script-src 'self';"));
        assert!(!policy.contains("unsafe") && policy.contains("frame-ancestors 'none'"));
        answer.status().as_u16()
    };

    assert!(ui.url.starts_with("http://127.0.0.1:"));
    let entrance = &ui.url[ui.origin.len()..];
    let welcome = ui.send(Method::GET, entrance, &[], "");
    assert_eq!(welcome.headers()["location"], "/");
    let attributes = format!("{}; Path=/; HttpOnly; SameSite=Strict", ui.cookie);
    assert_eq!(welcome.headers()["set-cookie"], attributes);
    let linked = ui.send(
        Method::GET,
        entrance,
        &[("sec-fetch-site", "cross-site")],
        "",
    );
    assert_eq!(linked.headers()["refresh"], "0; url=/");

    let renamed = other.cookie.replacen(other.port(), ui.port(), 1);
    let strangers = [
        "/events",
        "/missing",
        "/?token=",
        &other.url[other.origin.len()..],
    ];
    for path in PAGES.into_iter().chain(FORMS).chain(strangers) {
        for headers in [&[origin][..], &[origin, ("cookie", &renamed)]] {
            assert_eq!(status(Method::GET, path, headers), 403, "{path}");
            assert_eq!(status(Method::POST, path, headers), 403, "{path}");
        }
    }
    let both = format!("{}; {}", other.cookie, ui.cookie);
    assert_eq!(status(Method::GET, "/", &[("cookie", &both)]), 200);

    for (name, expected) in [
        ("localhost", 200),
        ("shop.invalid", 403),
        ("127.0.0.1.invalid", 403),
    ] {
        let host = format!("{name}:{}", ui.port());
        assert_eq!(
            status(Method::GET, "/", &[cookie, ("host", &host)]),
            expected
        );
    }
    assert_eq!(
        status(Method::GET, entrance, &[("host", "shop.invalid")]),
        403
    );
    for path in FORMS {
        assert_eq!(status(Method::POST, path, &[cookie]), 403, "{path}");
        for foreign in ["null", "http://shop.invalid", &other.origin] {
            assert_eq!(
                status(Method::POST, path, &[cookie, ("origin", foreign)]),
                403
            );
        }
    }
    assert_eq!(status(Method::POST, "/stop", &[cookie, origin]), 303);
    assert_eq!(
        status(Method::GET, "/lane/verify?name=main", &[cookie]),
        405
    );

    let long = "x".repeat(256 << 10);
    assert_eq!(ui.post("/settings", &[("create", &long)]).status(), 413);
    let by_path = format!("/lane?name={}", fixture.lane().display());
    for path in [
        "/assets/..%2Flayout.html",
        "/assets/layout.html",
        "/a.txt",
        &by_path,
    ] {
        assert_eq!(ui.get(path).status(), 404, "{path}");
    }

    if cfg!(target_os = "linux") {
        let port = format!(
            ":{:04X} 00000000:0000 0A",
            ui.port().parse::<u16>().unwrap()
        );
        let sockets = std::fs::read_to_string("/proc/net/tcp").unwrap();
        assert!(sockets.contains(&format!("0100007F{port}")), "{sockets}");
    }
    shepherd(&fixture, &["ui", "--no-open", "--port", ui.port()]).assert_refused("cannot listen");
}

gitfixture::needs_non_utf8_names! {
    #[test]
    fn no_page_changes_anything_and_no_name_becomes_markup() {
        let mut fixture = Fixture::new(Variant::default());
        let markup = "<img/src=\"x\">";
        fixture.write(&format!("{markup}.js"), &format!("{markup} \u{202e}\n"));
        fixture.git(["add", "--all"]);
        fixture.git(["commit", "-qm", markup]);
        fixture.write("bad{0xff}", "text\n").hide_edit("a.txt");
        assert_eq!(
            shepherd(&fixture, &["verify", "--", "echo", markup]).code,
            0
        );
        fixture.git(["worktree", "add", "-qb", markup, "../named"]);

        without_writing(&fixture, || {
            let mut ui = Ui::start(&fixture);
            ui.page_with("/", "data-complete");
            let files = ui.get("/diff?name=lane/demo.1").into_body();
            let keys = files.split("id=\"file-").skip(1).map(|it| &it[..16]);
            let diffs = keys.map(|it| format!("/diff/lines?name=lane/demo.1&file={it}&view=split"));
            let mut all = String::new();
            for path in PAGES.map(String::from).into_iter().chain(diffs) {
                let page = ui.get(&path);
                assert_eq!(page.status(), 200, "{path}: {}", page.body());
                assert!(!page.body().contains("<img/"), "{path}");
                all += page.body();
            }
            for shown in ["&lt;img", r"\u{202e}", r"bad\xff", ">text<"] {
                assert!(all.contains(shown), "{shown}");
            }
            ui.interrupt();
        });
        assert!(!fixture.path("{home}/.shepherd/settings.toml").exists());
    }
}

#[test]
fn it_opens_a_browser_and_ctrl_c_ends_its_jobs() {
    let mut fixture = Fixture::new(Variant::default());
    for name in ["xdg-open", "open"] {
        fixture.step(Step::Script {
            path: format!("{{home}}/bin/{name}"),
            text: "echo \"$1\" >\"$HOME/opened\"".into(),
        });
    }
    let check =
        "[[check]]\nname = 'slow'\ncommand = ['sh', '-c', 'sleep 600 & echo $! >~/held; wait']";
    fixture
        .enter("{main}")
        .commit(".shepherd/config.toml", check);
    let mut command = with_on_path(fixture.command(SHEPHERD), fixture.path("{home}/bin"));
    // A check that shared a terminal would share the server's process group too.
    let (_terminal, input) = crate::support::terminal_pair();
    let mut ui = Ui::start_with(command.arg("ui").stdin(input));
    wait_until("the browser", || {
        std::fs::read_to_string(fixture.path("{home}/opened")).is_ok_and(|it| it.trim() == ui.url)
    });

    ui.post("/lane/verify", &[("name", LANE)]);
    let held = pid_in(&fixture.path("{home}/held"));
    assert_eq!(ui.interrupt().signal(), Some(libc::SIGINT));
    assert_ends(held);
    assert_no_scratch_left(&fixture);

    let mut outside = fixture.command(SHEPHERD);
    let outside = run(outside.arg("ui").current_dir(fixture.path("{home}")));
    outside.assert_refused("error:");
}
