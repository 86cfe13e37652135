# The stock image for Kubernetes. It holds the iskra command and no program of yours:
# iskra submit sends that to the pods. See docs/kubernetes.md.
#
#	docker build -t registry.example/iskra:1 .

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /iskra ./cmd/iskra

# The base adds what submitted programs expect: CA certificates, time zones and /tmp.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /iskra /iskra
USER 65532:65532
ENTRYPOINT ["/iskra"]
