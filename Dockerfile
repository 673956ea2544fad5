# The result is plain JavaScript, so one build serves every platform.
FROM --platform=$BUILDPLATFORM node:24-alpine AS build
WORKDIR /build
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run bundle:image && mkdir /state

FROM node:24-alpine
# Git indexes what is fetched, and repacks the clone.
RUN apk add --no-cache git
COPY --from=build /build/bundle/image /app
COPY --from=build --chown=1000:1000 /state /var/lib/pullcord
ENV PULLCORD_STATE=/var/lib/pullcord
# By number, so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 9480
ENTRYPOINT ["node", "/app/dist/entry/cli.js"]
CMD ["run", "--host", "0.0.0.0"]
