/** The one place where the gateway meets its store, signers and connectors. */
import { causeOf } from "./api/errors.js";
import type { Config } from "./config/types.js";
import { createConnector, createSource, createTransport, createWebhookEndpoint } from "./connectors/index.js";
import type { Ports } from "./gateway/context.js";
import { Gateway } from "./gateway/gateway.js";
import type { Logger } from "./gateway/ports/runtime.js";
import type { Signer } from "./gateway/ports/signer.js";
import { memoryIn } from "./runtime/node-memory.js";
import { operatingSystemUser, systemClock, systemRandom } from "./runtime/system.js";
import { openSigner, verifySignature } from "./signers/index.js";
import { openStore } from "./store/index.js";

export interface OpenGateway {
  gateway: Gateway;
  ports: Ports;
  close(): Promise<void>;
}

export interface RunningNode extends OpenGateway {
  /** Where it listens. */
  url: string;
}

/** Lets a caller put something of its own between the gateway and a port. */
type Adapt = (ports: Ports) => Ports;

/** Migrates, and opens a gateway that does no background work: what a command that works on the database needs. */
export async function openGateway(
  config: Config,
  logger: Logger,
  adapt: Adapt = (ports) => ports,
): Promise<OpenGateway> {
  const transport = createTransport();
  const each = <Settings, Port>(
    all: Record<string, Settings>,
    create: (settings: Settings) => Port,
  ): Map<string, Port> => new Map(Object.entries(all).map(([name, settings]) => [name, create(settings)]));

  const tenantSigners = new Map<string, Signer>();
  for (const [tenant, { signer }] of Object.entries(config.tenants)) {
    if (signer) tenantSigners.set(tenant, await openSigner(signer));
  }
  const ports = adapt({
    origin: config.origin,
    publicUrl: publicUrlOf(config),
    authorizationTtlMs: config.authorizationTtlMs,
    signer: await openSigner(config.signer),
    tenantSigners,
    verifySignature,
    store: await openStore(config.database),
    connectors: each(config.connectors, (settings) => createConnector(settings, transport)),
    sources: each(config.sources, (settings) => createSource(settings, transport)),
    webhooks: config.webhooks.map((settings) => createWebhookEndpoint(settings, transport)),
    memory: memoryIn(config.stateDir),
    clock: systemClock,
    random: systemRandom,
    logger,
  });
  const closePorts = async (): Promise<void> => {
    await transport.close();
    await Promise.all([ports.store, ports.signer, ...ports.tenantSigners.values()].map((port) => port.close()));
  };

  try {
    for (const migration of await ports.store.migrate()) logger.info({ migration }, "migration_applied");
    await ports.store.check();
    const gateway = await Gateway.open(ports, operatingSystemUser());
    return { gateway, ports, close: () => gateway.stop().finally(closePorts) };
  } catch (error) {
    await closePorts();
    throw error;
  }
}

/** A gateway that serves. `close` drains it: what has been admitted is finished first. */
export async function startNode(config: Config, logger: Logger, adapt?: Adapt): Promise<RunningNode> {
  const { startServer } = await import("./server/server.js");
  const opened = await openGateway(config, logger, adapt);
  const { gateway } = opened;
  try {
    // In this order, a node that cannot listen does not put its rules in force for the others.
    const server = await startServer(gateway, config, logger, (port) => {
      gateway.publicUrl = publicUrlOf(config, port);
      return gateway.serve(config.definition, operatingSystemUser());
    });
    gateway.status
      .checkSigner()
      .catch((error: Error) => logger.error({ reason: causeOf(error) }, "signer_unavailable"));
    logger.info({ url: server.url, origin: config.origin, executionIntentsConfigured: true }, "server_listening");
    return { ...opened, url: server.url, close: () => server.close().finally(opened.close) };
  } catch (error) {
    await opened.close();
    throw error;
  }
}

function publicUrlOf({ publicUrl, server, listen }: Config, port = listen.port): string {
  return publicUrl?.replace(/\/+$/, "") ?? `${server.tls ? "https" : "http"}://localhost:${port}`;
}
