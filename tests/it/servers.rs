//! What the drivers of PostgreSQL and Trino have in common, on real servers.

use crate::support::Server;

#[test]
fn each_server_holds_the_shop() {
    for server in Server::both() {
        let total = server.sql("SELECT sum(amount) FROM shop.main.invoices").unwrap();
        assert!(total.contains("17601.45"), "{total}");
        assert!(server.shop().read("service.yml").contains(server.name));
        assert!(server.authority().exists());
    }
}
