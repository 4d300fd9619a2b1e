mod board;
mod concurrency;
mod content_id;
mod logging;
mod memory;
#[cfg(target_os = "linux")]
mod memory_limit;
mod pairs;
mod receipts;
mod records;
mod stray;
