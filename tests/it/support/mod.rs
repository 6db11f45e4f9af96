//! The real binary, on a private copy of the sample shop.

mod client;
mod shop;

pub use client::{Client, reply_in};
pub use shop::{Run, Shop, run, wren};
