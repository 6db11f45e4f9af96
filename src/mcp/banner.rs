//! What to paste into a client so that it finds a server.

use serde_json::{Map, Value, json};

/// For a server that the client starts: `command` is the program and its arguments.
pub fn stdio(command: &[String], environment: &[(&str, String)]) -> String {
    let options = |flag: &str| -> String {
        let pairs = environment.iter().map(|(name, value)| quote(&format!("{name}={value}")));
        pairs.map(|pair| format!(" {flag} {pair}")).collect()
    };
    let line = command.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ");
    let env = environment.iter().map(|(name, value)| ((*name).to_owned(), json!(value)));
    let env: Map<_, _> = env.collect();
    let server = json!({"command": command.first(), "args": command.get(1..), "env": env});
    let commands = [
        format!("claude mcp add wren{} -- {line}", options("-e")),
        format!("codex mcp add wren{} -- {line}", options("--env")),
    ];
    page("on stdio", &commands, &server)
}

/// For a running server. `token_variable` names the variable that holds its token.
pub fn http(url: &str, token_variable: Option<&str>) -> String {
    let mut claude = format!("claude mcp add --transport http wren {}", quote(url));
    let mut codex = format!("codex mcp add wren --url {}", quote(url));
    let mut server = Map::from_iter([("type".into(), json!("http")), ("url".into(), json!(url))]);
    if let Some(name) = token_variable {
        claude += &format!(" --header \"Authorization: Bearer ${name}\"");
        codex += &format!(" --bearer-token-env-var {name}");
        server.insert("headers".into(), json!({"Authorization": format!("Bearer ${{{name}}}")}));
    }
    page(&format!("at {url}"), &[claude, codex], &server.into())
}

fn page(place: &str, commands: &[String], server: &Value) -> String {
    format!(
        "wren is serving MCP {place}. Register it with one of these:\n\n  {}\n\n{:#}\n",
        commands.join("\n  "),
        json!({"mcpServers": {"wren": server}}),
    )
}

/// No argument or variable can hold the NUL that has no quoted form.
fn quote(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
