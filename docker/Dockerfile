# One image for the API and the workers. CuPy and NVRTC come as wheels, and NVIDIA's container
# toolkit passes in the host's driver, so it needs no CUDA base image.
FROM python:3.11-slim AS build
# cuda13 or cuda12, to suit the host's driver; or nothing.
ARG CUDA=
COPY pyproject.toml README.md LICENSE /source/
COPY locks/${CUDA:-cuda13}.txt /source/lock.txt
COPY app /source/app
COPY seqwarp /source/seqwarp
COPY workers /source/workers
ENV PIP_CONSTRAINT=/source/lock.txt PIP_BUILD_CONSTRAINT=/source/lock.txt
RUN python -m venv /opt/seqwarp && /opt/seqwarp/bin/pip install --no-cache-dir "/source${CUDA:+[$CUDA]}"

FROM python:3.11-slim
COPY --from=build /opt/seqwarp /opt/seqwarp
RUN useradd --uid 10001 --create-home seqwarp && install -d -m 700 -o seqwarp /data
ENV PATH=/opt/seqwarp/bin:$PATH SEQWARP_DATA_DIR=/data NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001
WORKDIR /home/seqwarp
EXPOSE 8000
ENTRYPOINT ["seqwarp"]
CMD ["api", "--host", "0.0.0.0"]
