# Checked without a Docker engine: see docs/operating.md.
FROM node:26-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
# The package's own "prepare" needs the sources, which come later so that this layer is kept.
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY src src
COPY console console
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:26-slim
ENV NODE_ENV=production
COPY --from=build /app/package.json /app/package.json
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
RUN chmod +x /app/dist/cli/main.js \
  && ln -s /app/dist/cli/main.js /usr/local/bin/counterfoil \
  && install -d -o node -g node -m 700 /var/lib/counterfoil/data /var/lib/counterfoil/keys /var/lib/counterfoil/state
# The user "node", by number, so that an orchestrator can tell that it is not root.
USER 1000:1000
WORKDIR /etc/counterfoil
EXPOSE 7800
HEALTHCHECK --interval=10s --timeout=8s --start-period=30s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:7800/ready').then((answer) => process.exit(answer.ok ? 0 : 1))"]
ENTRYPOINT ["counterfoil"]
CMD ["serve"]
