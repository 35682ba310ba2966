//! Opens a session with the Plug, the mode and the model that a launch needs.

use std::path::PathBuf;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    EnvVariable, Implementation, InitializeRequest, McpServer, McpServerStdio, NewSessionRequest,
    NewSessionResponse, SessionConfigKind, SessionConfigOption,
    SessionConfigOptionCategory as Category, SessionConfigSelectOptions, SessionConfigValueId,
    SessionId, SetSessionConfigOptionRequest, SetSessionModeRequest,
};
use agent_client_protocol::{self as acp, Agent};

use crate::crew::launch::backend::BackendRequest;
use crate::error::Result;
use crate::settings::{self, AcpSettings, ModelName, WORKER_VARIABLE};
use crate::text;

/// What agents call the mode in which they ask before they edit or run anything.
const ASKING_MODES: [&str; 4] = ["default", "approve", "manual", "read-only"];

pub(super) struct SessionWishes {
    folder: PathBuf,
    plug: McpServerStdio,
    mode: Option<String>,
    model: Option<ModelName>,
}

impl SessionWishes {
    pub fn new(request: &BackendRequest<'_>, settings: &AcpSettings) -> Result<Self> {
        let folder = request.checkout.root.clone();
        // An agent may start its servers elsewhere, and with a clean environment.
        let value = |name| match name {
            WORKER_VARIABLE => Some(request.worker_mark.to_owned()),
            _ => std::env::var(name).ok(),
        };
        let variables =
            settings::variables().filter_map(|name| Some(EnvVariable::new(name, value(name)?)));
        let plug = McpServerStdio::new("huddle", std::env::current_exe()?)
            .args(vec!["mcp".into(), "--project".into(), folder.to_string_lossy().into()])
            .env(variables.collect());
        Ok(Self { folder, plug, mode: settings.mode.clone(), model: request.model.cloned() })
    }

    pub async fn open(&self, agent: &ConnectionTo<Agent>) -> acp::Result<SessionId> {
        let me = Implementation::new("huddle", env!("CARGO_PKG_VERSION"));
        agent
            .send_request(InitializeRequest::new(ProtocolVersion::V1).client_info(me))
            .block_task()
            .await?;
        let new = NewSessionRequest::new(&self.folder)
            .mcp_servers(vec![McpServer::Stdio(self.plug.clone())]);
        let NewSessionResponse { session_id: id, modes, config_options, .. } =
            agent.send_request(new).block_task().await?;
        let option = |category| {
            config_options.iter().flatten().find(|it| it.category.as_ref() == Some(&category))
        };
        let set = |option: &SessionConfigOption, value: &str| {
            let value = SessionConfigValueId::new(value);
            agent.send_request(SetSessionConfigOptionRequest::new(
                id.clone(),
                option.id.clone(),
                value,
            ))
        };

        // Several agents start in a mode that asks nothing.
        if let Some(modes) = modes {
            let mode = self.choose_mode(
                &modes.available_modes.iter().map(|it| &*it.id.0).collect::<Vec<_>>(),
            )?;
            agent
                .send_request(SetSessionModeRequest::new(id.clone(), mode.to_owned()))
                .block_task()
                .await?;
        } else if let Some(option) = option(Category::Mode) {
            set(option, self.choose_mode(&values(option))?).block_task().await?;
        }
        if let Some(model) = &self.model {
            let option = option(Category::Model).ok_or_else(|| {
                misconfigured("it offers no choice of model: give that in its `command`".to_owned())
            })?;
            set(option, model.as_str()).block_task().await?;
        }
        Ok(id)
    }

    fn choose_mode<'m>(&self, offered: &[&'m str]) -> acp::Result<&'m str> {
        let wanted = self.mode.as_deref().map_or(ASKING_MODES.to_vec(), |mode| vec![mode]);
        wanted.iter().find_map(|mode| offered.iter().copied().find(|it| it == mode)).ok_or_else(|| {
            let offered = text::list(offered.iter().map(|it| format!("`{it}`")), 10);
            misconfigured(format!("set `mode` in its `[acp]` table to one in which it asks first, if it does in any of {offered}"))
        })
    }
}

fn values(option: &SessionConfigOption) -> Vec<&str> {
    let SessionConfigKind::Select(select) = &option.kind else { return Vec::new() };
    match &select.options {
        SessionConfigSelectOptions::Ungrouped(all) => all.iter().map(|it| &*it.value.0).collect(),
        SessionConfigSelectOptions::Grouped(groups) => {
            groups.iter().flat_map(|group| &group.options).map(|it| &*it.value.0).collect()
        }
        _ => Vec::new(),
    }
}

fn misconfigured(why: String) -> acp::Error {
    acp::Error::new(acp::ErrorCode::INVALID_PARAMS, why)
}
