//! Times as people type them, in a flag or a field.

use std::num::NonZero;
use std::time::Duration;

use crate::base::text::duration;

/// The unit is required, since a bare 30 that meant days would take what is half a minute old.
pub(super) fn parse_age(text: &str) -> Result<Duration, &'static str> {
    let days = jiff::SpanRelativeTo::days_are_24_hours();
    let span = text.trim().parse::<jiff::Span>().ok();
    span.and_then(|it| it.to_duration(days).ok()?.try_into().ok())
        .ok_or("expected a time with its unit, such as 14d, 2w or 12h")
}

pub(super) fn parse_milliseconds(text: &str) -> Result<NonZero<u32>, &'static str> {
    duration(text, Duration::from_millis(1))
        .and_then(|it| NonZero::new(it.as_millis().try_into().ok()?))
        .ok_or("expected a number of milliseconds above zero, or a time such as 90s or 5m")
}
