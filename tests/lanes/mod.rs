mod board;
mod concurrency;
mod content_id;
mod receipts;
mod records;
