// Package e2e tests the real agentbox from outside, as its users meet it: on real providers, with
// real agents and git servers. Only the model is scripted. docs/testing.md tells how to add a test.
package e2e
