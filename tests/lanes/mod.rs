mod board;
mod concurrency;
mod content_id;
mod logging;
mod receipts;
mod records;
