mod board;
mod concurrency;
mod content_id;
mod logging;
mod memory;
mod pairs;
mod receipts;
mod records;
