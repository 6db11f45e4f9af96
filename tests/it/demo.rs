//! `wren demo`.

use std::fs;
use std::process::Command;

use crate::support::{Client, run, wren};

#[test]
fn the_demo_overwrites_nothing_and_ends_with_a_command_that_works() {
    let root = tempfile::tempdir().unwrap();
    let (folder, home) = (root.path().join("it's a folder"), root.path().join("home"));
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("wren-demo"), "mine").unwrap();
    let mut command = wren(&home, &["demo"]);
    command.current_dir(&folder);

    let demo = run(command);
    assert_eq!((demo.code, demo.stderr.as_str()), (0, ""), "{}", demo.stdout);
    assert_eq!(fs::read_to_string(folder.join("wren-demo")).unwrap(), "mine");
    assert!(folder.join("wren-demo-2/data/shop.duckdb").is_file());
    for part in
        ["completed", "exclude-test-orders: satisfied", "IS NOT TRUE", "status   denied", "| c2"]
    {
        assert!(demo.stdout.contains(part), "{part} is not in {}", demo.stdout);
    }

    let words = shlex::split(demo.stdout.lines().last().unwrap()).unwrap();
    let (client, server) = words.split_at(words.iter().position(|word| word == "--").unwrap());
    assert_eq!(client.last(), Some(&format!("WREN_HOME={}", home.display())));
    let mut command = Command::new(&server[1]);
    command.args(&server[2..]).env("WREN_HOME", &home).current_dir("/");
    let reply = Client::connect(command).run_sql("SELECT count(*) AS n FROM customers");
    assert_eq!(reply["rows"][0]["n"], 12, "{reply}");
}
