package box

import (
	"context"
	"io"
	"time"

	"agentbox/app/box/doctor"
	"agentbox/app/box/providers"
	"agentbox/app/box/sshconfig"
	"agentbox/fork"
	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/network"
	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/teleport"
	"agentbox/teleport/carry"
	"agentbox/teleport/work"
	"agentbox/teleport/work/savedwork"
)

//go:fix inline
func (h *Host) Assign(ctx context.Context, box store.Box, run Run) error {
	return h.Accounts().Assign(ctx, box, run)
}

//go:fix inline
func (h *Host) CheckAccount(box store.Box) error {
	return h.Accounts().Check(box)
}

//go:fix inline
func (h *Host) FindAgent(project, name string) (agent.Agent, error) {
	return FindAgent(h.Store, project, name)
}

//go:fix inline
func (c *Connection) PrepareAgent(ctx context.Context, run Run, interactive bool) (link.Command, error) {
	return c.Agent().Prepare(ctx, run, interactive)
}

//go:fix inline
func (c *Connection) SetAgent(ctx context.Context, run Run, interactive bool) error {
	return c.Agent().Record(ctx, run, interactive)
}

//go:fix inline
func (c *Connection) SetLoop(ctx context.Context, run Run, title string) error {
	return c.Agent().RecordLoop(ctx, run, title)
}

//go:fix inline
func (c *Connection) StartAgent(ctx context.Context, run Run) error {
	return c.Agent().Start(ctx, run)
}

//go:fix inline
func (c *Connection) Resume(ctx context.Context, run *Run) error {
	return c.Agent().Resume(ctx, run)
}

//go:fix inline
func (c *Connection) Sessions(ctx context.Context) ([]string, error) {
	return c.Agent().Sessions(ctx)
}

//go:fix inline
func (c *Connection) Session(ctx context.Context) (string, error) {
	return c.Agent().Session(ctx)
}

//go:fix inline
func (h *Host) RunOf(box store.Box) (Run, error) {
	return RunOf(h.Store, box)
}

//go:fix inline
func (c *Connection) Quiesce(ctx context.Context) error {
	return c.Agent().EndSessions(ctx)
}

//go:fix inline
func (c *Connection) Ask(ctx context.Context, run Run, dir, prompt string, say func(string)) (string, error) {
	return c.Agent().Ask(ctx, run, dir, prompt, say)
}

//go:fix inline
func (h *Host) CheckpointFor(ctx context.Context, id string, client *link.Client, name string, warn func(string)) (string, error) {
	return CheckpointForBox(ctx, h, id, client, name, warn)
}

//go:fix inline
func (c *Connection) Commit(ctx context.Context, state, message string) (int, error) {
	return c.Work().Commit(ctx, state, message)
}

//go:fix inline
func (c *Connection) CommitAndMerge(ctx context.Context, state, message string, writer work.Writer) ([]work.Merged, error) {
	return c.Work().CommitAndMerge(ctx, state, message, writer)
}

//go:fix inline
func (c *Connection) PrepareMerge(ctx context.Context, path, message string) (bool, error) {
	return c.Work().PrepareMerge(ctx, path, message)
}

//go:fix inline
func (c *Connection) BeforePush(ctx context.Context, state, path string) (string, []string, error) {
	return c.Work().BeforePush(ctx, state, path)
}

//go:fix inline
func (c *Connection) CopyOut(ctx context.Context, source, destination string, followLink bool) error {
	return c.Files().CopyOut(ctx, source, destination, followLink)
}

//go:fix inline
func (c *Connection) CopyIn(ctx context.Context, source, destination string, followLink bool) error {
	return c.Files().CopyIn(ctx, source, destination, followLink)
}

//go:fix inline
func (h *Host) Create(ctx context.Context, options CreateOptions) (*Connection, error) {
	return Create(ctx, h, options)
}

//go:fix inline
func (h *Host) Destroy(ctx context.Context, box store.Box, discard bool) (DestroyResult, error) {
	return h.Lifecycle().Destroy(ctx, box, discard)
}

//go:fix inline
func (h *Host) Forget(ctx context.Context, box store.Box) (DestroyResult, error) {
	return h.Lifecycle().Forget(ctx, box)
}

//go:fix inline
func (h *Host) PlanChosenEnvFiles(ctx context.Context, p Project, names []string) (carry.Plan, error) {
	return h.Projects().PlanChosenEnvFiles(ctx, p, names)
}

//go:fix inline
func (c *Connection) ListFiles(ctx context.Context, dir string) ([]File, error) {
	return c.Files().List(ctx, dir)
}

//go:fix inline
func (c *Connection) ReadFile(ctx context.Context, name string, out io.Writer) error {
	return c.Files().Read(ctx, name, out)
}

//go:fix inline
func (c *Connection) WriteFile(ctx context.Context, name string, size int64, content io.Reader) error {
	return c.Files().Write(ctx, name, size, content)
}

//go:fix inline
func (c *Connection) PutFile(ctx context.Context, path string, content []byte) error {
	return c.Files().Put(ctx, path, content)
}

//go:fix inline
func (c *Connection) PutProjectFile(ctx context.Context, content []byte) error {
	return c.Files().PutProjectFile(ctx, content)
}

//go:fix inline
func (c *Connection) ProjectFile(ctx context.Context) ([]byte, error) {
	return c.Files().ProjectFile(ctx)
}

//go:fix inline
func (c *Connection) Adopt(ctx context.Context, run *Run, parcel *fork.Export, plan []byte) error {
	return c.Conversations().Import(ctx, run, parcel, plan)
}

//go:fix inline
func (c *Connection) PackConversation(ctx context.Context, name, id string) (*fork.Export, error) {
	return c.Conversations().Export(ctx, name, id)
}

//go:fix inline
func (c *Connection) ForkBack(ctx context.Context, name, id string) (HostConversation, error) {
	return c.Conversations().ForkBack(ctx, name, id)
}

//go:fix inline
func (h *Host) Fetch(ctx context.Context, id string, client *link.Client, repo store.Repo, gitDir string, commits []string) error {
	return h.Lander().Fetch(ctx, id, client, repo, gitDir, commits)
}

//go:fix inline
func (h *Host) CompleteHistory(ctx context.Context, id string, client *link.Client) error {
	return h.Lander().CompleteHistory(ctx, id, client)
}

//go:fix inline
func (h *Host) Revive(ctx context.Context, id string) error {
	return h.Lifecycle().StartIfStopped(ctx, id)
}

//go:fix inline
func (h *Host) List(ctx context.Context, dir string) ([]store.Box, error) {
	return h.Boxes().List(ctx, dir)
}

//go:fix inline
func (h *Host) LocateProject(ctx context.Context, dir string) (teleport.Project, error) {
	return h.Projects().Locate(ctx, dir)
}

//go:fix inline
func (h *Host) Located(ctx context.Context, id string) (store.Box, error) {
	return h.Lander().Located(ctx, id)
}

//go:fix inline
func (h *Host) Find(dir, reference string) (store.Box, error) {
	return h.Boxes().Find(dir, reference)
}

//go:fix inline
func (h *Host) AllowEndpoints(ctx context.Context, box store.Box, endpoints []network.Endpoint) error {
	return AllowEndpoints(ctx, h, box, endpoints)
}

//go:fix inline
func (h *Host) Observe(ctx context.Context, boxes []store.Box) {
	h.Boxes().Observe(ctx, boxes)
}

//go:fix inline
func (c *Connection) OpenPullRequest(ctx context.Context, options PullRequestOptions) (string, error) {
	return c.Pusher().OpenPullRequest(ctx, options)
}

//go:fix inline
func (h *Host) OpenProject(ctx context.Context, dir string) (Project, error) {
	return h.Projects().Open(ctx, dir)
}

//go:fix inline
func (h *Host) OpenProjectAnew(ctx context.Context, dir string) (Project, error) {
	return h.Projects().OpenIgnoringInvalid(ctx, dir)
}

//go:fix inline
func (h *Host) PlanCarry(ctx context.Context, p Project) (carry.Plan, error) {
	return h.Projects().PlanCarry(ctx, p)
}

//go:fix inline
func (h *Host) Provider(ctx context.Context, box store.Box) (provider.Provider, error) {
	return h.Providers.ForBox(ctx, box)
}

//go:fix inline
func (h *Host) OpenProvider(ctx context.Context, named, place string) (provider.Provider, error) {
	return h.Providers.Open(ctx, named, place)
}

//go:fix inline
func (h *Host) Orphans(ctx context.Context, dir string, savedBefore time.Time) ([]Orphan, error) {
	return h.Pruner().Orphans(ctx, dir, savedBefore)
}

//go:fix inline
func (c *Connection) Push(ctx context.Context, options PushOptions) (Pushed, error) {
	return c.Pusher().Push(ctx, options)
}

//go:fix inline
func (h *Host) Enqueue(ctx context.Context, options CreateOptions, file func(id string) (store.Fleet, error)) (store.Box, error) {
	return Enqueue(ctx, h, options, file)
}

//go:fix inline
func (h *Host) Dequeue(ctx context.Context, id string) (*Connection, error) {
	return Dequeue(ctx, h, id)
}

//go:fix inline
func (h *Host) CleanUp(ctx context.Context, id string) error {
	return h.Lifecycle().CleanUp(ctx, id)
}

//go:fix inline
func (h *Host) Rents(ctx context.Context, name string) bool {
	return h.Providers.Rents(ctx, name)
}

//go:fix inline
func (h *Host) AdoptLogin(ctx context.Context, name string) error {
	return AdoptLogin(ctx, h, name)
}

//go:fix inline
func (h *Host) Unlisted(ctx context.Context) []Orphan {
	return h.Pruner().Unlisted(ctx)
}

//go:fix inline
func (h *Host) Repair(ctx context.Context, box store.Box) error {
	return h.Boxes().Repair(ctx, box)
}

//go:fix inline
func (h *Host) Pause(ctx context.Context, box store.Box) error {
	return h.Lifecycle().Pause(ctx, box)
}

//go:fix inline
func (h *Host) Stop(ctx context.Context, box store.Box) error {
	return h.Lifecycle().Stop(ctx, box)
}

//go:fix inline
func (h *Host) Restore(ctx context.Context, saved savedwork.Box, options CreateOptions) (*Connection, error) {
	return Restore(ctx, h, saved, options)
}

//go:fix inline
func (h *Host) CarriedBefore(ctx context.Context, project Project, saved savedwork.Box) (carry.Plan, carry.Plan, error) {
	return h.Projects().CarriedBefore(ctx, project, saved)
}

//go:fix inline
func (c *Connection) Look(ctx context.Context) (*work.Result, error) {
	return c.Work().Result(ctx)
}

//go:fix inline
func (c *Connection) Take(ctx context.Context) (*work.Result, error) {
	return c.Work().FullResult(ctx)
}

//go:fix inline
func (c *Connection) KeepResult(ctx context.Context) error {
	return c.Work().KeepResult(ctx)
}

//go:fix inline
func (h *Host) Review(ctx context.Context, box store.Box) (*work.Result, error) {
	return h.Boxes().Review(ctx, box)
}

//go:fix inline
func (c *Connection) IgnoredFiles(ctx context.Context, repo store.Repo) ([]repoapi.IgnoredFile, error) {
	return c.Files().Ignored(ctx, repo)
}

//go:fix inline
func (c *Connection) Fingerprint(ctx context.Context) (string, error) {
	return c.Work().Fingerprint(ctx)
}

func (h *Host) FindResult(ctx context.Context, dir, reference string, read func(*Connection, context.Context) (*work.Result, error)) (*work.Result, error) {
	return h.Boxes().FindResult(ctx, dir, reference, func(l work.Live, ctx context.Context) (*work.Result, error) {
		return read(&Connection{host: h, Box: *l.Box, Client: l.Client}, ctx)
	})
}

func (h *Host) UseCallers(env func(id string) []string) {
	h.Relay = h.InRelay(env).Relay
	h.Providers.BoxEnv = env
}

//go:fix inline
func (h *Host) Log(ctx context.Context, dir, reference string, sinceStart bool) (store.Box, []work.Commit, error) {
	return h.Boxes().Log(ctx, dir, reference, sinceStart)
}

//go:fix inline
func (h *Host) ForecastDestroy(ctx context.Context, box store.Box) (Forecast, error) {
	return h.Lifecycle().ForecastDestroy(ctx, box)
}

//go:fix inline
func (h *Host) Spare(ctx context.Context, box store.Box, forecast Forecast) error {
	return h.Lifecycle().CancelDestroy(ctx, box, forecast)
}

//go:fix inline
func (h *Host) SavedBoxes(ctx context.Context, dir string) ([]savedwork.Box, []savedwork.Box, error) {
	return h.Saved().List(ctx, dir)
}

//go:fix inline
func (h *Host) AllSavedBoxes(ctx context.Context, dir string) ([]savedwork.Box, error) {
	return h.Saved().ListAll(ctx, dir)
}

//go:fix inline
func (h *Host) FindSaved(ctx context.Context, dir, reference string) (savedwork.Box, error) {
	return h.Saved().Find(ctx, dir, reference)
}

//go:fix inline
func (c *Connection) Reload(ctx context.Context) error {
	return c.Services().Reload(ctx)
}

//go:fix inline
func (c *Connection) Supervision(ctx context.Context) (guestapi.Supervision, error) {
	return c.Services().Status(ctx)
}

//go:fix inline
func (c *Connection) Units(ctx context.Context) ([]guestapi.Unit, error) {
	return c.Services().Units(ctx)
}

//go:fix inline
func (c *Connection) Wait(ctx context.Context, units ...string) error {
	return c.Services().Wait(ctx, units...)
}

//go:fix inline
func (c *Connection) WaitAtMost(ctx context.Context, request guestapi.WaitRequest) error {
	return c.Services().WaitAtMost(ctx, request)
}

//go:fix inline
func (c *Connection) Restart(ctx context.Context, service string) error {
	return c.Services().Restart(ctx, service)
}

//go:fix inline
func (c *Connection) Logs(ctx context.Context, request guestapi.LogRequest, out io.Writer) error {
	return c.Services().Logs(ctx, request, out)
}

//go:fix inline
func (h *Host) SSHOptions(box store.Box) ([]string, error) {
	return h.SSH().Options(box)
}

//go:fix inline
func (h *Host) SSHConfig(boxes []store.Box) (string, error) {
	return h.SSH().Render(boxes)
}

//go:fix inline
func (h *Host) PublishSSHConfig() (sshconfig.Include, error) {
	return h.SSH().Publish()
}

//go:fix inline
func (h *Host) Status(ctx context.Context, box store.Box) (Status, error) {
	return h.Boxes().Status(ctx, box)
}

//go:fix inline
func (h *Host) Measure(ctx context.Context, boxes []store.Box) []Load {
	return h.Boxes().Measure(ctx, boxes)
}

//go:fix inline
func (c *Connection) Transcript(ctx context.Context, visit func(agent.Entry)) error {
	return c.Conversations().Transcript(ctx, visit)
}

//go:fix inline
func (h *Host) SyncTurn(ctx context.Context, id string, client *link.Client) (store.Box, error) {
	return SyncTurn(ctx, h, id, client)
}

//go:fix inline
func (c *Connection) SyncTurn(ctx context.Context) error {
	return c.Agent().SyncTurn(ctx)
}

//go:fix inline
func (c *Connection) Deliver(ctx context.Context, message store.Message, letter store.MessageBody) error {
	return c.Agent().Deliver(ctx, message, letter)
}

//go:fix inline
func (c *Connection) URL(ctx context.Context, port int) (string, error) {
	return c.Services().URL(ctx, port)
}

//go:fix inline
func (h *Host) Land(ctx context.Context, id string, client *link.Client, paths ...string) (store.Box, error) {
	return work.Land(ctx, h.Lander(), id, client, paths...)
}

//go:fix inline
func (c *Connection) Land(ctx context.Context) error { return c.Work().Land(ctx) }

//go:fix inline
func (c *Connection) Repo(path string) (store.Repo, error) { return c.Work().Repo(path) }

//go:fix inline
func (h *Host) Checkpoints(project string) ([]store.Checkpoint, error) {
	return h.CheckpointsOf(project).List()
}

//go:fix inline
func (h *Host) SetDefaultCheckpoint(project, name string) error {
	return h.CheckpointsOf(project).SetDefault(name)
}

//go:fix inline
func (h *Host) RemoveCheckpoint(ctx context.Context, project, name string) error {
	return h.CheckpointsOf(project).Remove(ctx, name)
}

//go:fix inline
func (h *Host) Doctor(ctx context.Context, only string) []doctor.Finding {
	return doctor.Run(ctx, h.Providers, only)
}

//go:fix inline
type Finding = doctor.Finding

//go:fix inline
type Verdict = doctor.Verdict

//go:fix inline
const OK = doctor.OK

//go:fix inline
const Warning = doctor.Warning

//go:fix inline
const Failure = doctor.Failure

//go:fix inline
const Failed = store.Failed

//go:fix inline
const Unreachable = store.Unreachable

//go:fix inline
const DefaultProvider = providers.Default

//go:fix inline
type SSHInclude = sshconfig.Include

//go:fix inline
func SSHHost(box store.Box) string { return sshconfig.Host(box) }

//go:fix inline
func Clouds() []string { return providers.Clouds() }

//go:fix inline
func Logins() [][]string { return providers.Logins() }

//go:fix inline
func Providers() []string { return providers.Names() }

//go:fix inline
func IsProvider(named string) bool { return providers.Exists(named) }

//go:fix inline
func JoinProvider(name, place string) string { return providers.Join(name, place) }

//go:fix inline
func CheckSize(name string, p provider.Provider, size, location string) error {
	return providers.CheckSize(name, p, size, location)
}

//go:fix inline
type Remains = DestroyResult

//go:fix inline
func (r DestroyResult) Where() string { return r.Summary() }

//go:fix inline
func (r DestroyResult) Undo() string { return r.RestoreHint() }

//go:fix inline
func (c *Connection) Rejoin(ctx context.Context, session string, lost bool, say func(string)) error {
	return c.Reconnect(ctx, session, lost, say)
}

//go:fix inline
type Homecoming = HostConversation
