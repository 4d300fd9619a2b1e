mod board;
mod concurrency;
mod content_id;
mod logging;
mod memory;
mod pairs;
#[cfg(target_os = "linux")]
mod memory_limit;
mod receipts;
mod records;
