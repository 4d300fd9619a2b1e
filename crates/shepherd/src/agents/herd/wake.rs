//! Wakes an idle hosted agent that has unread messages, by typing one fixed line.
//!
//! Every host animates its screen during a turn, so a screen that stands still is idle, or is
//! asking a person something. Enter must never answer such a question.

use std::time::{Duration, Instant};

use super::member::Herd;
use super::requests::Source;
use super::tmux::{Pane, Tmux};
use crate::base::error::Result;

/// The line has no digits, which pick an item in a menu.
const WAKE_LINE: &str = "You have new messages. Read your inbox with the shepherd_inbox tool.";

/// Longer than one step of a timer that counts seconds.
const STILL: Duration = Duration::from_millis(1200);
/// A host that has drawn nothing is probably still loading.
const STILL_AND_BLANK: Duration = Duration::from_secs(3);
/// Hosts take an Enter that follows text at once for part of a paste.
const BEFORE_ENTER: Duration = Duration::from_millis(300);
/// Doubles each time that the same messages stay unread.
const FIRST_REMINDER: Duration = Duration::from_secs(30);

pub(super) struct Waker {
    tmux: Tmux,
    pane: Pane,
    /// What the screen has shown since when.
    screen: Option<(String, Instant)>,
    last_call: Option<Call>,
}

struct Call {
    newest_message: i64,
    at: Instant,
    patience: Duration,
}

impl Waker {
    pub fn new(tmux: Tmux, pane: Pane) -> Self {
        Self {
            tmux,
            pane,
            screen: None,
            last_call: None,
        }
    }

    pub fn tend(&mut self, herd: &Herd) -> Result<()> {
        let sql = "SELECT max(sequence) FROM messages WHERE recipient = ? AND NOT is_read";
        let newest: Option<i64> = herd.store.value(sql, [&herd.me])?;
        let repeated = self
            .last_call
            .as_ref()
            .filter(|call| Some(call.newest_message) == newest);
        let patience = repeated.map_or(FIRST_REMINDER, |call| call.patience.saturating_mul(2));
        let is_due = repeated.is_none_or(|call| call.at.elapsed() >= call.patience);
        let Some(newest_message) = newest.filter(|_| is_due) else {
            self.screen = None;
            return Ok(());
        };
        if self.is_idle()? {
            self.last_call = Some(Call {
                newest_message,
                at: Instant::now(),
                patience,
            });
            self.tmux.type_text(&self.pane, WAKE_LINE)?;
            std::thread::sleep(BEFORE_ENTER);
            if !asks_a_person(&self.look()?) {
                self.tmux.press_enter(&self.pane)?;
            }
        }
        Ok(())
    }

    fn is_idle(&mut self) -> Result<bool> {
        let needed = |screen: &str| {
            if screen.is_empty() {
                STILL_AND_BLANK
            } else {
                STILL
            }
        };
        if self
            .screen
            .as_ref()
            .is_some_and(|(screen, since)| since.elapsed() < needed(screen))
        {
            return Ok(false);
        }
        let now = self.look()?;
        let before = self.screen.replace((now.clone(), Instant::now()));
        let is_still = before.is_some_and(|(screen, _)| screen == now);
        Ok(is_still && !asks_a_person(&now) && !self.tmux.is_in_mode(&self.pane)?)
    }

    fn look(&self) -> Result<String> {
        self.tmux.capture(&self.pane, Source::Visible, u32::MAX)
    }
}

/// Whether the screen ends in a menu or a confirmation, in the style of any host.
fn asks_a_person(screen: &str) -> bool {
    const FOOTER_LINES: usize = 3;
    const HINTS: [&str; 7] = [
        "enter to confirm",
        "enter to continue",
        "enter to select",
        "enter confirm",
        "enter continue",
        "enter select",
        "esc to cancel",
    ];
    let screen = screen.to_lowercase();
    let from_the_bottom = || {
        screen
            .lines()
            .rev()
            .map(|line| line.trim_matches([' ', '│', '┃']))
            .filter(|it| !it.is_empty())
    };
    // The lowest cursor is the live one. Higher cursors belong to earlier prompts.
    let cursor = from_the_bottom().find_map(|line| line.strip_prefix(['❯', '›', '>', '→']));
    let item = cursor.and_then(|it| it.split_once(". "));
    let last_words = from_the_bottom()
        .next()
        .unwrap_or_default()
        .trim_end_matches([':', '?']);
    item.is_some_and(|(number, _)| number.trim().parse::<u8>().is_ok())
        || from_the_bottom()
            .take(FOOTER_LINES)
            .any(|line| HINTS.iter().any(|hint| line.contains(hint)))
        || last_words.ends_with("[y/n]")
        || last_words.ends_with("(y/n)")
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("Do you want to proceed?\n│ ❯ 1. Yes\n│   2. No", true)]
    #[case("  1. Sign in\n› 2. Use a key", true)]
    #[case("❯ No, exit\n  Yes\nEnter to confirm · Esc to cancel", true)]
    #[case("Overwrite? [Y/n]", true)]
    #[case("Done:\n1. Parser\n2. Tests\n❯ ", false)]
    #[case("I added a confirmation (y/n) to the script.\n> ", false)]
    #[case("> 1. fix the parser\nFixed.\n> \n? for shortcuts", false)]
    #[case("› Ask for anything. Really", false)]
    fn a_question_is_told_from_a_prompt(#[case] screen: &str, #[case] asks: bool) {
        assert_eq!(asks_a_person(screen), asks);
    }
}
