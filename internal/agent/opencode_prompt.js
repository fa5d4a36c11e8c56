// OpenCode ignores --prompt when it resumes a conversation, so this plugin sends it from within.
export const AgentboxPrompt = async ({ client }) => {
  const { AGENTBOX_CONVERSATION: id, AGENTBOX_PROMPT: text } = process.env;
  // Neither a reload nor an OpenCode that this one starts may send it again.
  for (const name of ["AGENTBOX_CONVERSATION", "AGENTBOX_PROMPT", "OPENCODE_CONFIG_CONTENT"]) delete process.env[name];

  const send = async () => {
    const { data: session } = await client.session.get({ path: { id }, throwOnError: true });
    const { data: config } = await client.config.get({ throwOnError: true });
    const { data: { providers } } = await client.config.providers({ throwOnError: true });
    const { data: agents } = await client.app.agents({ throwOnError: true });

    // The conversation keeps its agent and its model, where the box has them.
    const body = { parts: [{ type: "text", text }], agent: agents.find((a) => a.name === session.agent)?.name };
    const { providerID, id: modelID, variant } = session.model ?? {};
    if (providers.find((p) => p.id === providerID)?.models[modelID]) {
      Object.assign(body, { model: { providerID, modelID }, variant });
    } else {
      const [provider, ...name] = config.model.split("/");
      body.model = { providerID: provider, modelID: name.join("/") };
    }
    await client.session.promptAsync({ path: { id }, body, throwOnError: true });
  };
  const report = (error) =>
    client.tui.showToast({ body: { variant: "error", message: `The first prompt was not sent: ${error?.message ?? JSON.stringify(error)}` } });

  // Not awaited: the server answers only once its plugins have loaded.
  if (id && text) send().catch(report);
  return {};
};
